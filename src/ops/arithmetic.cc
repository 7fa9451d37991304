// Sums, products, powers and extremes, element by element.
#include <cmath>
#include <numeric>

#include "ops/family.h"
#include "ops/neutral.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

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

// The library's complex product recovers infinities from NaNs, which keeps it from vectors.
template <class T>
T Product(const T& a, const T& b) {
  if constexpr (kIsComplex<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return static_cast<T>(a * b);
  }
}

// Repeated squaring, with the bits of the exponents in the outer loop so that the inner vectorises.
template <class T>
void IntegerPowers(const void* first, const void* second, const void* /*third*/, void* result,
                   int64_t count) {
  constexpr int64_t kBlock = 256;
  T squares[kBlock];
  T powers[kBlock];
  for (int64_t start = 0; start < count; start += kBlock) {
    const int64_t n = std::min(kBlock, count - start);
    const T* exponents = static_cast<const T*>(second) + start;
    const T bits = std::accumulate(exponents, exponents + n, T{0}, std::bit_or<T>());
    Require(bits >= 0, "an integer cannot be raised to a negative power");
    std::copy_n(static_cast<const T*>(first) + start, n, squares);
    std::fill_n(powers, n, 1);
    for (int bit = 0; bits >> bit != 0; ++bit) {
      for (int64_t i = 0; i < n; ++i) {
        const T used = static_cast<T>(-(exponents[i] >> bit & 1));
        powers[i] = Product<T>(powers[i], ((squares[i] - 1) & used) + 1);
        squares[i] = Product(squares[i], squares[i]);
      }
    }
    std::copy_n(powers, n, static_cast<T*>(result) + start);
  }
}

MapFunction PowFunction(const Call& c) {
  if (IsInexact(c.dtype(0)))
    return OneByOne<Complexes, Simd::kPow>([](auto a, auto b) { return std::pow(a, b); })(c);
  return Dispatch(Signed{}, c.dtype(0), []<class T> { return MapFunction{IntegerPowers<T>}; });
}

Values PowPartials(Term base, Term exponent, Term z, Term g) {
  const Term x = base.Conj();
  const Term y = exponent.Conj();
  if (!IsInexact(x->dtype)) return {g * y * x("Pow", y - 1), nullptr};
  const Term has_log = IsComplex(x->dtype) ? x("NotEqual", 0) : x("Greater", 0);
  return {g * y * x("Pow", y - 1), g * z.Conj() * Where(has_log, x, 1)("Log")};
}

// The gradient goes to the first operand where it is chosen, and else to the second.
Values ChoicePartials(Term first, Term g) { return {Where(first, g, 0), Where(first, 0, g)}; }

void CommonShape(Call& c) {
  for (const Value* input : c.inputs) c.out() = Unify(c.out(), input->shape);
}

Lowered LowerAddN(Builder& b, const Call& c) {
  Value* sum = c.inputs[0];
  for (int i = 1; i < c.arity(); ++i)
    sum = b(sum->dtype == DType::kVariant ? "_AddLists" : "AddV2", {sum, c.inputs[i]});
  return sum;
}

Values AddNGradient(Builder& /*b*/, const Call& c, const Values& gradients) {
  return Values(c.inputs.size(), gradients[0]);
}

constexpr auto kAddGradient = Partials([](Term, Term, Term, Term g) { return Values{g, g}; });

constexpr Op kOps[] = {
    {.signature = "AddV2(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "Adds element by element, with broadcasting: x + y.",
     .lower = DropNeutral<0, true>,
     .map = Pointwise<WordsAndComplexes, Simd::kAdd>(std::plus()),
     .gradient = kAddGradient},
    {.signature = "Add(x: T, y: T) -> (z: T) {T: floats|signed|complexes|uint8|string}",
     .summary = "An older spelling of AddV2. Unlike that, it also joins strings.",
     .lower = Composed(
         [](Term x, Term y) { return x(x->dtype == DType::kString ? "_AddStrings" : "AddV2", y); }),
     .gradient = kAddGradient},
    {.signature = "AddN(inputs: N*T) -> (sum: T) {T: numbers|variant}",
     .summary = "The sum of tensors of one shape.",
     .shape = CommonShape,
     .lower = LowerAddN,
     .gradient = AddNGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "AccumulateNV2(inputs: N*T) -> (sum: T) {T: numbers, shape: shape}",
     .summary = "Another spelling of AddN.",
     .shape = [](Call& c) { c.out() = c.ShapeAttr("shape"); },
     .lower = [](Builder& b, const Call& c) -> Lowered { return b("AddN", c.inputs); },
     .traits = kAnyRank},
    {.signature = "Sub(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "Subtracts element by element, with broadcasting: x - y.",
     .lower = DropNeutral<0, false>,
     .map = Pointwise<WordsAndComplexes, Simd::kSub>(std::minus()),
     .gradient = Partials([](Term, Term, Term, Term g) { return Values{g, -g}; })},
    {.signature = "Mul(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "Multiplies element by element, with broadcasting: x * y.",
     .lower = SimplifyMul,
     .map = Pointwise<WordsAndComplexes, Simd::kMul>(
         [](const auto& a, const auto& b) { return Product(a, b); }),
     .gradient =
         Partials([](Term x, Term y, Term, Term g) { return Values{g * y.Conj(), g * x.Conj()}; })},
    {.signature = "Pow(x: T, y: T) -> (z: T) {T: floats|signed|complexes}",
     .summary = "Raises x to the power y, element by element, with broadcasting.",
     .lower = SimplifyPow,
     .map = PowFunction,
     .gradient = Partials([](Term x, Term y, Term z, Term g) { return PowPartials(x, y, z, g); })},
    {.signature = "Maximum(x: T, y: T) -> (z: T) {T: reals}",
     .summary = "The larger of x and y, element by element, with broadcasting; NaN if either is.",
     .map = Pointwise<Integers, Simd::kMaximum>([](auto a, auto b) { return std::max(a, b); }),
     .gradient = Partials(
         [](Term x, Term y, Term, Term g) { return ChoicePartials(x("GreaterEqual", y), g); })},
    {.signature = "Minimum(x: T, y: T) -> (z: T) {T: reals}",
     .summary = "The smaller of x and y, element by element, with broadcasting; NaN if either is.",
     .map = Pointwise<Integers, Simd::kMinimum>([](auto a, auto b) { return std::min(a, b); }),
     .gradient = Partials(
         [](Term x, Term y, Term, Term g) { return ChoicePartials(x("LessEqual", y), g); })},
    {.signature = "SquaredDifference(x: T, y: T) -> (z: T) {T: floats|indices|complexes}",
     .summary = "The squared magnitude of x - y.",
     .lower = Composed([](Term x, Term y) {
       const Term difference = x - y;
       return difference * difference.Conj();
     }),
     .gradient = Partials([](Term x, Term y, Term, Term g) {
       const Term partial = 2 * g * (x - y);
       return Values{partial, -partial};
     })},

    {.signature = "MulNoNan(x: T, y: T) -> (z: T) {T: floats|complexes}",
     .summary = "x * y, or 0 where y is 0.",
     .lower = Composed([](Term x, Term y) { return (x * y)("_WhereNonzero", y); }),
     .gradient = Partials(
         [](Term x, Term y, Term, Term g) { return Values{g("MulNoNan", y), x("MulNoNan", g)}; }),
     .traits = kWidensHalves},
    {.signature = "Xlogy(x: T, y: T) -> (z: T) {T: floats|complexes}",
     .summary = "x * log(y), or 0 where x is 0.",
     .lower = Composed([](Term x, Term y) { return y("Log")("MulNoNan", x); }),
     .gradient = Partials([](Term x, Term y, Term, Term g) {
       return Values{g * x("NotEqual", 0).As(x->dtype)("Xlogy", y), g * x("Xdivy", y)};
     }),
     .traits = kWidensHalves},
    {.signature = "Xlog1py(x: T, y: T) -> (z: T) {T: floats|complexes}",
     .summary = "x * log(1 + y), or 0 where x is 0.",
     .lower = Composed([](Term x, Term y) { return y("Log1p")("MulNoNan", x); }),
     .gradient = Partials([](Term x, Term y, Term, Term g) {
       return Values{g * x("NotEqual", 0).As(x->dtype)("Xlog1py", y), g * x("Xdivy", y + 1)};
     }),
     .traits = kWidensHalves},
    {.signature = "_WhereNonzero(x: T, y: T) -> (z: T)",
     .summary = "x, or 0 where y is 0.",
     .lower = IfComplex([](Term x, Term y) { return Where(y("Equal", 0), 0, x); }),
     .map = OnVectors<Simd::kWhereNonzero>},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
