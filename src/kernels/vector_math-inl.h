// Transcendental functions on vectors of float or double, within a few units in the last place.
// The polynomials are Chebyshev fits over the stated ranges, highest power first.
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <type_traits>

#if defined(RUNNEL_KERNELS_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUNNEL_KERNELS_VECTOR_MATH_INL_H
#undef RUNNEL_KERNELS_VECTOR_MATH_INL_H
#else
#define RUNNEL_KERNELS_VECTOR_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

template <class T>
struct MathConstants;

template <>
struct MathConstants<float> {
  // Past these, exp() is 0 or infinite.
  static constexpr double kExpLow = -87.5, kExpHigh = 88.8;
  // ln 2 in two parts; the first has so few bits that its multiples are exact.
  static constexpr double kLn2High = 0x1.62e4p-1, kLn2Low = 1.4286068203094173e-6;
  // (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
  static constexpr double kExp[] = {1.39262508e-3, 8.36323288e-3, 4.16665542e-2, 0.166665767, 0.5};
  // erf(x) / x in x^2, for |x| <= 1/2.
  static constexpr double kErf[] = {4.71908257e-3, -2.67577327e-2, 0.112828314, -0.37612609,
                                    1.12837917};
  // erfc(x) exp(x^2) / t in 2t - 1, where t = 2 / (2 + x), for 0 <= x <= kErfcHigh.
  static constexpr double kErfcHigh = 10.5;
  static constexpr double kErfc[] = {3.41049771e-5,  -2.77767866e-4, 3.53123922e-4, 1.53547927e-3,
                                     -3.21446752e-3, -1.07561216e-2, 1.82175413e-2, 0.139736269,
                                     0.343580483,    0.510791349};
};

template <>
struct MathConstants<double> {
  static constexpr double kExpLow = -708.5, kExpHigh = 710;
  static constexpr double kLn2High = 0x1.62e42feep-1, kLn2Low = 1.9082149292705877e-10;
  static constexpr double kExp[] = {2.0914755325893202e-9,
                                    2.5105312729622102e-8,
                                    2.755727347871858e-7,
                                    2.7557255170000887e-6,
                                    2.4801587325677462e-5,
                                    1.9841269875002279e-4,
                                    1.3888888888883711e-3,
                                    8.3333333333260831e-3,
                                    4.166666666666667e-2,
                                    0.16666666666666671,
                                    0.5};
  static constexpr double kErf[] = {
      -1.4620913409451749e-7, 1.6371234425770001e-6, -1.4923003368152099e-5, 1.2055286202005713e-4,
      -8.5483265107247964e-4, 5.2239776220169364e-3, -2.686617064499972e-2,  0.11283791670954869,
      -0.37612638903183751,   1.1283791670955126};
  static constexpr double kErfcHigh = 28;
  static constexpr double kErfc[] = {
      2.5622823612637788e-9,  5.505489367975863e-10,  -3.4385921236298069e-8,
      4.1903831410347897e-8,  1.1846354219468901e-7,  -3.2544219639707918e-7,
      4.8140486987037625e-8,  1.0239277680954725e-6,  -1.8560418668168029e-6,
      -5.7124911877531088e-7, 8.075862216746727e-6,   -1.084616324373925e-5,
      -1.7079007079715227e-5, 7.2235120361978389e-5,  -1.7184848884460413e-5,
      -3.3153673966467853e-4, 4.1864792956470652e-4,  1.545306030257146e-3,
      -3.239592527231396e-3,  -1.0755330944840564e-2, 1.8221115753238608e-2,
      0.13973604627803008,    0.3435803422069071,     0.51079135262101148};
};

template <class T, size_t kCount>
HWY_INLINE Vec<T> Polynomial(Vec<T> x, const double (&coefficients)[kCount]) {
  Vec<T> sum = Splat<T>(coefficients[0]);
  RUNNEL_UNROLL
  for (size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(sum, x, Splat<T>(coefficients[i]));
  return sum;
}

// Splits exp(x) into 2 * half_scale * (1 + fraction), for x within [kExpLow, kExpHigh]. Halving
// keeps the scale finite up to the largest result.
template <class T>
HWY_INLINE Vec<T> SplitExp(Vec<T> x, Vec<T>& half_scale) {
  using C = MathConstants<T>;
  constexpr int kMantissa = std::numeric_limits<T>::digits - 1;
  // Adding this rounds to an integer, and leaves the biased exponent of the scale in the low bits.
  const Vec<T> magic =
      Splat<T>(1.5 * (int64_t{1} << kMantissa) + std::numeric_limits<T>::max_exponent - 2);
  const Vec<T> shifted = hn::MulAdd(x, Splat<T>(std::numbers::log2e), magic);
  const Vec<T> n = hn::Sub(shifted, magic);
  const hn::RebindToUnsigned<Tag<T>> bits;
  half_scale = hn::BitCast(Tag<T>(), hn::ShiftLeft<kMantissa>(hn::BitCast(bits, shifted)));
  const Vec<T> r =
      hn::NegMulAdd(n, Splat<T>(C::kLn2Low), hn::NegMulAdd(n, Splat<T>(C::kLn2High), x));
  return hn::MulAdd(hn::Mul(r, r), Polynomial<T>(r, C::kExp), r);
}

template <class T>
HWY_INLINE Vec<T> ClampForExp(Vec<T> x) {
  return Bound(x, Splat<T>(MathConstants<T>::kExpLow), Splat<T>(MathConstants<T>::kExpHigh));
}

template <class T>
HWY_INLINE Vec<T> Exp(Vec<T> x) {
  Vec<T> half_scale;
  const Vec<T> fraction = SplitExp<T>(ClampForExp<T>(x), half_scale);
  return hn::Mul(hn::MulAdd(fraction, Splat<T>(2), Splat<T>(2)), half_scale);
}

// (exp(x) - 1) / 2, for x in SplitExp()'s range.
template <class T>
HWY_INLINE Vec<T> HalfExpm1(Vec<T> x) {
  Vec<T> half_scale;
  const Vec<T> fraction = SplitExp<T>(x, half_scale);
  return hn::MulAdd(half_scale, fraction, hn::Sub(half_scale, Splat<T>(0.5)));
}

template <class T>
HWY_INLINE Vec<T> Expm1(Vec<T> x) {
  const Vec<T> half = HalfExpm1<T>(ClampForExp<T>(x));
  return hn::Add(half, half);
}

template <class T>
HWY_INLINE Vec<T> Tanh(Vec<T> x) {
  const Vec<T> bounded = hn::Min(Splat<T>(20), hn::Abs(x));  // tanh(20) rounds to 1.
  const Vec<T> half = HalfExpm1<T>(hn::Add(bounded, bounded));
  return hn::CopySignToAbs(hn::Div(half, hn::Add(half, Splat<T>(1))), x);
}

// factor / (1 + exp(-x)).
template <class T>
HWY_INLINE Vec<T> TimesSigmoid(Vec<T> factor, Vec<T> x) {
  Vec<T> half_scale;
  const Vec<T> fraction = SplitExp<T>(ClampForExp<T>(hn::Neg(x)), half_scale);
  const Vec<T> half = hn::MulAdd(half_scale, fraction, hn::Add(half_scale, Splat<T>(0.5)));
  return hn::Div(factor, hn::Add(half, half));
}

template <class T>
HWY_INLINE Vec<T> Log(Vec<T> x) {
  const Vec<T> zero = Splat<T>(0);
  const Vec<T> infinity = Splat<T>(std::numeric_limits<double>::infinity());
  Vec<T> y = hn::IfThenElse(hn::Lt(x, infinity), hn::Log(Tag<T>(), x), x);
  y = hn::IfThenElse(hn::Eq(x, zero), hn::Neg(infinity), y);
  return hn::IfThenElse(hn::Lt(x, zero), Splat<T>(std::numeric_limits<double>::quiet_NaN()), y);
}

// Scaling by x / (u - 1) undoes the rounding of u = 1 + x.
template <class T>
HWY_INLINE Vec<T> Log1p(Vec<T> x) {
  const Vec<T> one = Splat<T>(1);
  const Vec<T> u = hn::Add(one, x);
  const Vec<T> log = Log<T>(u);
  const Vec<T> y = hn::Mul(log, hn::Div(x, hn::Sub(u, one)));
  return hn::IfThenElse(hn::Or(hn::Eq(u, one), hn::Eq(u, log)), x, y);
}

// Whether MulAdd() rounds once, so that it can recover the rounding error of a product.
inline constexpr bool kExactErrors =
    HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64;

// `y` in the lanes that are `covered`, and function(a, b) in the few others.
template <class T>
HWY_INLINE Vec<T> ElseByLibrary(hn::Mask<Tag<T>> covered, Vec<T> y, T (*function)(T, T), Vec<T> a,
                                Vec<T> b) {
  if (HWY_LIKELY(hn::AllTrue(Tag<T>(), covered))) return y;
  HWY_ALIGN T lanes[4][kLanes<T>];
  StoreAll(y, lanes[0]);
  StoreAll(a, lanes[1]);
  StoreAll(b, lanes[2]);
  StoreAll(hn::IfThenElseZero(covered, Splat<T>(1)), lanes[3]);
  for (int i = 0; i < kLanes<T>; ++i) {
    if (lanes[3][i] == 0) lanes[0][i] = function(lanes[1][i], lanes[2][i]);
  }
  return LoadAll(lanes[0]);
}

// Highway's reduction of an angle is accurate only so far.
inline constexpr double kLargestAngle = 1000;

template <class T, bool kSine>
HWY_INLINE Vec<T> SinOrCos(Vec<T> x) {
  const Vec<T> y = kSine ? hn::Sin(Tag<T>(), x) : hn::Cos(Tag<T>(), x);
  return ElseByLibrary<T>(
      hn::Le(hn::Abs(x), Splat<T>(kLargestAngle)), y,
      +[](T a, T) { return kSine ? std::sin(a) : std::cos(a); }, x, x);
}

// erfc(x) exp(x^2), for x from 0 to kErfcHigh.
template <class T>
HWY_INLINE Vec<T> ScaledErfc(Vec<T> x) {
  const Vec<T> two = Splat<T>(2);
  const Vec<T> t = hn::Div(two, hn::Add(two, x));
  return hn::Mul(t, Polynomial<T>(hn::MulSub(two, t, Splat<T>(1)), MathConstants<T>::kErfc));
}

// erfc(|x|).
template <class T>
HWY_INLINE Vec<T> ErfcOfAbs(Vec<T> x) {
  const Vec<T> a = hn::Min(Splat<T>(MathConstants<T>::kErfcHigh), hn::Abs(x));
  const Vec<T> minus_square = hn::NegMulAdd(a, a, Splat<T>(0));
  const Vec<T> y = hn::Mul(ScaledErfc<T>(a), Exp<T>(minus_square));
  // exp() magnifies the rounding of the square, so take that out again.
  return hn::NegMulAdd(y, hn::MulAdd(a, a, minus_square), y);
}

template <class T>
HWY_INLINE Vec<T> Erfc(Vec<T> x) {
  const Vec<T> y = ErfcOfAbs<T>(x);
  return hn::IfThenElse(hn::Lt(x, Splat<T>(0)), hn::Sub(Splat<T>(2), y), y);
}

template <class T>
HWY_INLINE Vec<T> Erf(Vec<T> x) {
  const Vec<T> near_zero = hn::Mul(x, Polynomial<T>(hn::Mul(x, x), MathConstants<T>::kErf));
  const Vec<T> far = hn::CopySignToAbs(hn::Sub(Splat<T>(1), ErfcOfAbs<T>(x)), x);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), Splat<T>(0.5)), near_zero, far);
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
