// The rarer functions on vectors of float or double: powers, remainders, angles, hyperbolic and
// special functions.
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/special_constants.h"

#if defined(RUNNEL_KERNELS_VECTOR_SPECIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUNNEL_KERNELS_VECTOR_SPECIAL_INL_H
#undef RUNNEL_KERNELS_VECTOR_SPECIAL_INL_H
#else
#define RUNNEL_KERNELS_VECTOR_SPECIAL_INL_H
#endif

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

template <class T>
struct Special {
  using V = Vec<T>;
  using C = SpecialConstants<T>;
  using Limits = std::numeric_limits<T>;
  static constexpr double kPi = std::numbers::pi;
  static constexpr double kInfinity = Limits::infinity();
  static constexpr double kNan = Limits::quiet_NaN();
  static constexpr double kSquarable = 1e18;  // The square of anything below this is a float.

  static HWY_INLINE V Of(double number) { return Splat<T>(number); }
  static HWY_INLINE bool Any(auto mask) { return !hn::AllFalse(Tag<T>(), mask); }
  static HWY_INLINE auto HasSignBit(V x) { return hn::CopySignToAbs(Of(1), x) < Of(0); }

  // log(x) as high + low, with several bits more than T has, for a positive normal x.
  static HWY_INLINE V PreciseLog(V x, V& low) {
    constexpr int kMantissa = Limits::digits - 1;
    const hn::RebindToSigned<Tag<T>> words;
    const auto bits = hn::BitCast(words, x);
    const auto exponent =
        hn::ShiftRight<kMantissa>(bits - hn::BitCast(words, Of(1 / std::numbers::sqrt2)));
    const V n = hn::ConvertTo(Tag<T>(), exponent);
    const V f = hn::BitCast(Tag<T>(), bits - hn::ShiftLeft<kMantissa>(exponent)) - Of(1);
    // log(1 + f) = 2 atanh(s), where s = f / (2 + f).
    const V inverse = Of(1) / (Of(2) + f);
    const V s = f * inverse;
    const V s_low = hn::NegMulAdd(s, f, f - (s + s)) * inverse;
    const V square = s * s;
    const V series =
        hn::MulAdd(square, hn::MulAdd(s, Polynomial<T>(square, C::kAtanh), s_low), s_low);
    const V whole = n * Of(MathConstants<T>::kLn2High);
    const V sum = whole + (s + s);
    const V rest =
        (whole - sum) + (s + s) + hn::MulAdd(n, Of(MathConstants<T>::kLn2Low), series + series);
    const V high = sum + rest;
    low = (sum - high) + rest;
    return high;
  }

  static HWY_INLINE V Pow(V x, V y) {
    const V a = hn::Abs(x);
    V low;
    const V high = PreciseLog(a, low);
    const V product = y * hn::IfThenElse(a == Of(0), Of(-kInfinity), high);
    const V error = hn::MulAdd(y, low, hn::MulSub(y, high, product));
    V power = Exp<T>(product) * (Of(1) + hn::IfThenElseZero(hn::Abs(product) < Of(1000), error));
    const auto integer = hn::Round(y) == y;
    const auto odd = hn::AndNot(hn::Round(y * Of(0.5)) == y * Of(0.5), integer);
    power = hn::IfThenElse(odd, hn::CopySignToAbs(power, x), power);
    power = hn::IfThenElse(hn::AndNot(integer, x < Of(0)), Of(kNan), power);
    power = hn::IfThenElse(y == Of(0), Of(1), power);
    return ElseByLibrary<T>(a + hn::Abs(y) < Of(kExactErrors ? kInfinity : 0), power, std::pow, x,
                            y);
  }

  // With the sign of x.
  static HWY_INLINE V Remainder(V x, V y) {
    const V a = hn::Abs(x);
    const V b = hn::Abs(y);
    const V quotient = hn::Floor(a / b);  // One too many at most, as rounding keeps order.
    const V rest = hn::NegMulAdd(quotient, b, a);
    const auto covered =
        hn::And(quotient < Of(kExactErrors ? 1 / Limits::epsilon() : 1), b < Of(kInfinity));
    const V remainder = hn::CopySign(rest + hn::IfThenElseZero(rest < Of(0), b), x);
    return ElseByLibrary<T>(covered, remainder, std::fmod, x, y);
  }

  // With the sign of y.
  static HWY_INLINE V Modulo(V x, V y) {
    const V remainder = Remainder(x, y);
    const auto apart = hn::CopySign(remainder, y) == hn::Neg(remainder);
    return hn::IfThenElse(hn::AndNot(remainder == Of(0), apart), remainder + y, remainder);
  }

  static HWY_INLINE V Hypot(V x, V y) {
    const V sum = hn::Abs(x) + hn::Abs(y);
    const auto covered =
        hn::And(sum < Of(kSquarable), hn::Or(sum > Of(1e3 / kSquarable), sum == Of(0)));
    return ElseByLibrary<T>(covered, hn::Sqrt(hn::MulAdd(x, x, y * y)), std::hypot, x, y);
  }

  static HWY_INLINE V Atan2(V y, V x) {
    // Both 0 / 0 and infinity / infinity have an angle.
    const V a = hn::Abs(y);
    const V b = hn::Abs(x);
    const V slope = hn::IfThenElse(a == b, hn::IfThenElseZero(a > Of(0), Of(1)), a / b);
    const V angle = hn::Atan(Tag<T>(), slope);
    return hn::CopySign(hn::IfThenElse(HasSignBit(x), Of(kPi) - angle, angle), y);
  }

  static HWY_INLINE V LogAddExp(V x, V y) {
    const V larger = MaxOrNaN(x, y);
    const V sum = larger + Log1p<T>(Exp<T>(MinOrNaN(x, y) - larger));
    return hn::IfThenElse(larger == Of(-kInfinity), larger, sum);
  }

  static HWY_INLINE V Tan(V x) {
    const V y = hn::Sin(Tag<T>(), x) / hn::Cos(Tag<T>(), x);
    return ElseByLibrary<T>(
        hn::Abs(x) <= Of(kLargestAngle), y, +[](T a, T) { return std::tan(a); }, x, x);
  }

  // These go through exp(|x| / 2), which stays finite for as long as they do.
  static HWY_INLINE V Sinh(V x) {
    const V less_one = Expm1<T>(hn::Min(Of(MathConstants<T>::kExpHigh), hn::Abs(x) * Of(0.5)));
    const V root = less_one + Of(1);
    const V inverse = Of(1) / root;
    const V y = hn::MulAdd(less_one, inverse, less_one) * ((root + inverse) * Of(0.5));
    return hn::CopySign(hn::IfThenElse(root == Of(kInfinity), root, y), x);
  }
  static HWY_INLINE V Cosh(V x) {
    const V root = Exp<T>(hn::Abs(x) * Of(0.5));
    const V half = root * Of(0.5) * root;
    return half + Of(0.25) / half;
  }

  // log(1 + excess), where the excess is about 2a when a is too large to square.
  static HWY_INLINE V InverseHyperbolic(V a, V excess) {
    const auto large = a > Of(kSquarable);
    return Log1p<T>(hn::IfThenElse(large, a, excess)) +
           hn::IfThenElseZero(large, Of(std::numbers::ln2));
  }
  static HWY_INLINE V Asinh(V x) {
    const V a = hn::Abs(x);
    return hn::CopySign(
        InverseHyperbolic(a, a + a * a / (Of(1) + hn::Sqrt(hn::MulAdd(a, a, Of(1))))), x);
  }
  static HWY_INLINE V Acosh(V x) {
    const V t = hn::IfThenElse(x < Of(1), Of(kNan), x - Of(1));
    return InverseHyperbolic(x, t + hn::Sqrt(t * (x + Of(1))));
  }
  static HWY_INLINE V Atanh(V x) {
    const V a = hn::Abs(x);
    return hn::CopySign(Of(0.5) * Log1p<T>((a + a) / (Of(1) - a)), x);
  }

  static HWY_INLINE V Lgamma(V x) {
    const V a = hn::Abs(x);
    // The recurrence moves a small argument to 2 + fraction, and leaves a factor behind.
    const V nearest = hn::Round(a);
    const V fraction = a - nearest;
    V factor = hn::IfThenElse(nearest == Of(0), hn::MulAdd(a, a, a),
                              hn::IfThenElse(nearest == Of(1), a, Of(1)));
    RUNNEL_UNROLL
    for (int k = 2; k < C::kAsymptotic; ++k)
      factor = hn::IfThenElse(nearest > Of(k), factor * (fraction + Of(k)), factor);
    const auto small = a < Of(C::kAsymptotic);
    const V log = Log<T>(hn::IfThenElse(small, factor, a));
    const V near = hn::MulAdd(fraction, Polynomial<T>(fraction + fraction, C::kLgamma),
                              hn::IfThenElse(nearest < Of(2), hn::Neg(log), log));
    const V inverse = Of(1) / a;
    const V far = hn::MulAdd(a - Of(0.5), log - Of(1),
                             hn::MulAdd(inverse, Polynomial<T>(inverse * inverse, C::kStirling),
                                        Of(std::log(2 * kPi) / 2 - 0.5)));
    const V y = hn::IfThenElse(small, near, far);
    if (!Any(x < Of(0))) return y;
    // The reflection formula. Next to zero it would underflow, and changes nothing.
    const V sine = hn::Abs(hn::Sin(Tag<T>(), fraction * Of(kPi)));
    const V reflected = hn::Neg(Log<T>(a * sine * Of(1 / kPi))) - y;
    return hn::IfThenElse(x < Of(-1 / kSquarable),
                          hn::IfThenElse(a == nearest, Of(kInfinity), reflected), y);
  }

  static HWY_INLINE V Digamma(V x) {
    const auto reflects = x <= Of(0);
    const V a = hn::IfThenElse(reflects, Of(1) - x, x);
    // The recurrence moves a small argument up, and leaves the sum of 1 / (a + k) behind.
    V numerator = Of(1);
    V denominator = a;
    RUNNEL_UNROLL
    for (int k = 1; k < C::kAsymptotic; ++k) {
      numerator = hn::MulAdd(numerator, a + Of(k), denominator);
      denominator = denominator * (a + Of(k));
    }
    const auto small = a < Of(C::kAsymptotic);
    const V moved = a + hn::IfThenElseZero(small, Of(C::kAsymptotic));
    const V inverse = Of(1) / moved;
    const V series = hn::MulAdd(inverse, Polynomial<T>(inverse * inverse, C::kDigamma), Of(0.5));
    const V y = hn::NegMulAdd(inverse, series, Log<T>(moved)) -
                hn::IfThenElseZero(small, numerator / denominator);
    if (!Any(reflects)) return y;
    const V angle = (x - hn::Round(x)) * Of(kPi);
    const V reflected = y - Of(kPi) * hn::Cos(Tag<T>(), angle) / hn::Sin(Tag<T>(), angle);
    return hn::IfThenElse(reflects, hn::IfThenElse(angle == Of(0), Of(kNan), reflected), y);
  }

  static HWY_INLINE V Ndtri(V p) {
    const V centered = hn::MulSub(Of(2), p, Of(1));
    const V w = hn::Neg(Log<T>(Of(4) * p * (Of(1) - p)));
    const V middle = centered * Polynomial<T>(hn::MulSub(w, Of(0.4), Of(1)), C::kNdtri);
    const auto in_tail = w > Of(5);
    if (!Any(in_tail)) return middle;
    // Newton's method on log(erfc(z)), which is nearly a parabola, from its asymptote.
    const V target = Log<T>(Of(2) * hn::Min(p, Of(1) - p));
    V z = hn::Sqrt(hn::NegMulAdd(Of(0.5), Log<T>(w * Of(kPi / 4)), w));
    for (int step = 0; step < (sizeof(T) == 4 ? 2 : 3); ++step) {
      const V scaled = ScaledErfc<T>(z);
      z = hn::MulAdd(Log<T>(scaled) - hn::MulAdd(z, z, target), scaled * Of(std::sqrt(kPi) / 2), z);
    }
    const V tail = hn::IfThenElse(w == Of(kInfinity), w, z * Of(std::numbers::sqrt2));
    return hn::IfThenElse(in_tail, hn::CopySign(tail, centered), middle);
  }

  template <int kOrder>
  static HWY_INLINE V ScaledBesselI(V x) {
    const V a = hn::Abs(x);
    const V t = Of(1) - Of(12) / (a + Of(6));
    if (kOrder == 0) return Polynomial<T>(t, C::kBesselI0) / hn::Sqrt(a + Of(1));
    const V ratio = hn::IfThenZeroElse(a == Of(kInfinity), x / (a + Of(2)));
    return ratio * Polynomial<T>(t, C::kBesselI1) / hn::Sqrt(a + Of(2));
  }
};

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
