// Element-wise arithmetic on two operands.
#include <cmath>

#include "ops/family.h"
#include "ops/pointwise.h"

namespace runnel {
namespace {

// Whether input i is `number`, and leaves the other input's shape as it is.
bool IsNeutral(const Call& c, int i, double number) {
  return c.inputs[i]->AsNumber() == number &&
         c.shape(i).rank() <= std::max(0, c.shape(1 - i).rank());
}

// Drops an operand that changes nothing. The first operand counts only if the op commutes.
template <int kNeutral, bool kCommutes>
Lowered DropNeutral(Builder& /*b*/, const Call& c) {
  if (IsNeutral(c, 1, kNeutral)) return c.inputs[0];
  return kCommutes && IsNeutral(c, 0, kNeutral) ? Lowered(c.inputs[1]) : Lowered();
}

Lowered SimplifyMul(Builder& b, const Call& c) {
  for (const int side : {0, 1}) {
    Value* x = c.inputs[side];
    Value* other = c.inputs[1 - side];
    if (const Call* sigmoid = other->From("Sigmoid"); sigmoid && sigmoid->inputs[0] == x)
      return b("_Swish", {x});
    if (const Call* neg = x->From("Neg"); neg && other->constant)
      return b("Mul", {neg->inputs[0], b("Neg", {other})});
  }
  return DropNeutral<1, true>(b, c);
}

Lowered SimplifyPow(Builder& b, const Call& c) {
  Value* x = c.inputs[0];
  // Up to here, repeated squaring stays within a few units in the last place.
  constexpr double kLargestExponent = 12;
  const double exponent = c.inputs[1]->AsNumber().value_or(0);
  if (exponent == 0 || exponent != std::trunc(exponent) || std::abs(exponent) > kLargestExponent ||
      !IsNeutral(c, 1, exponent))
    return {};
  if (exponent < 0) {
    if (!IsFloating(x->dtype)) return {};
    x = b("Reciprocal", {x});
  }
  Value* power = nullptr;
  for (auto bits = static_cast<int>(std::abs(exponent)); bits > 0; bits /= 2) {
    if (bits % 2 != 0) power = power ? b("Mul", {power, x}) : x;
    if (bits > 1) x = b("Mul", {x, x});
  }
  return power;
}

// The library's product and quotient recover infinities from NaNs, which keeps them from vectors.
template <class T>
T Product(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return static_cast<T>(a * b);
  }
}

// Rounds towards zero. The smallest integer over -1 wraps, where the processor would trap.
template <class T>
T Quotient(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return a / b;
  } else {
    Require(b != 0, "integer division by zero");
    return static_cast<T>(std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 - a : a / b);
  }
}

template <class T>
T Remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(a - Quotient(a, b) * b);
  } else {
    return std::fmod(a, b);
  }
}

// Whether rounding a / b down differs from rounding it towards zero.
template <class T>
bool RoundsApart(T remainder, T b) {
  return remainder != 0 && std::less<T>()(remainder, 0) != std::less<T>()(b, 0);
}

template <class T>
T Power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    Require(std::cmp_greater_equal(exponent, 0),
            "an integer cannot be raised to the negative power {}", exponent);
    T result = 1;
    for (; exponent > 0; exponent /= 2, base = static_cast<T>(base * base)) {
      if (exponent % 2 != 0) result = static_cast<T>(result * base);
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

Lowered LowerAddN(Builder& b, const Call& c) {
  Require(c.arity() > 0, "there is nothing to add");
  Value* sum = c.inputs[0];
  for (int i = 1; i < c.arity(); ++i) {
    Unify(c.shape(0), c.shape(i));
    sum = b(sum->dtype == DType::kVariant ? "_AddLists" : "AddV2", {sum, c.inputs[i]});
  }
  return sum;
}

constexpr Op kOps[] = {
    {.signature = "AddV2(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "x + y.",
     .lower = DropNeutral<0, true>,
     .map = Pointwise<WordsAndComplexes, Simd::kAdd>([](auto a, auto b) { return a + b; })},
    {.signature = "Add(x: T, y: T) -> (z: T) {T: floats|signed|complexes|uint8|string}",
     .summary = "An older spelling of AddV2.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return b("AddV2", c.inputs); }},
    {.signature = "AddN(inputs: N*T) -> (sum: T) {T: numbers|variant}",
     .summary = "The sum of tensors of one shape.",
     .lower = LowerAddN},
    {.signature = "Sub(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "x - y.",
     .lower = DropNeutral<0, false>,
     .map = Pointwise<WordsAndComplexes, Simd::kSub>([](auto a, auto b) { return a - b; })},
    {.signature = "Mul(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "x * y.",
     .lower = SimplifyMul,
     .map = Pointwise<WordsAndComplexes, Simd::kMul>([](auto a, auto b) { return Product(a, b); })},
    {.signature = "RealDiv(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "x / y.",
     .lower = DropNeutral<1, false>,
     .map = OneByOne<Integers::With<std::complex<float>, std::complex<double>>, Simd::kDiv>(
         [](auto a, auto b) { return Quotient(a, b); })},
    {.signature = "Div(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "x / y; integers round towards zero.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return b("RealDiv", c.inputs); }},
    {.signature = "DivNoNan(x: T, y: T) -> (z: T) {T: floats|complexes}",
     .summary = "x / y, or 0 where y is 0.",
     .map = OnVectors<Simd::kDivNoNan>},
    {.signature = "FloorDiv(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "x / y, rounded down.",
     .lower =
         [](Builder& b, const Call& c) {
           return IsFloating(c.dtype(0)) ? b("Floor", {b("RealDiv", c.inputs)}) : Lowered();
         },
     .map = OneByOne<Integers>(
         [](auto a, auto b) { return Quotient(a, b) - RoundsApart(Remainder(a, b), b); })},
    {.signature = "FloorMod(x: T, y: T) -> (z: T) {T: reals}",
     .summary = "The remainder of x / y, with the sign of y.",
     .map = OneByOne<Reals>([](auto a, auto b) {
       const auto remainder = Remainder(a, b);
       return RoundsApart(remainder, b) ? remainder + b : remainder;
     })},
    {.signature = "Pow(x: T, y: T) -> (z: T) {T: floats|signed|complexes}",
     .summary = "x to the power y.",
     .lower = SimplifyPow,
     .map = OneByOne<Numbers>([](auto a, auto b) { return Power(a, b); })},
    {.signature = "Maximum(x: T, y: T) -> (z: T) {T: reals}",
     .summary = "The larger of x and y; NaN if either is.",
     .map = Pointwise<Integers, Simd::kMaximum>([](auto a, auto b) { return std::max(a, b); })},
    {.signature = "Minimum(x: T, y: T) -> (z: T) {T: reals}",
     .summary = "The smaller of x and y; NaN if either is.",
     .map = Pointwise<Integers, Simd::kMinimum>([](auto a, auto b) { return std::min(a, b); })},
    {.signature = "SquaredDifference(x: T, y: T) -> (z: T) {T: floats|indices|complexes}",
     .summary = "(x - y) squared.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("Square", {b("Sub", c.inputs)});
     }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
