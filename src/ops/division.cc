// Quotients and remainders, element by element.
#include <cmath>

#include "ops/family.h"
#include "ops/neutral.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

// Rounds down or towards zero. The smallest integer over -1 wraps, where the processor would trap.
template <bool kDown>
struct IntegerQuotient {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_signed_v<T>) {
      const T negates =
          static_cast<T>(-T{b == -1});  // A mask: a branch would keep it from vectors.
      a = static_cast<T>((a ^ negates) - negates);
      b = static_cast<T>((b ^ negates) - negates);
    }
    // Vectors divide only floats. One with over twice T's bits never rounds up to an integer.
    using Wide =
        std::conditional_t<sizeof(T) == 8, T, std::conditional_t<sizeof(T) == 4, double, float>>;
    const auto quotient = static_cast<T>(static_cast<Wide>(a) / static_cast<Wide>(b));
    if constexpr (kDown && std::is_signed_v<T>) {
      return static_cast<T>(quotient - (int{static_cast<T>(quotient * b) != a} & int{(a ^ b) < 0}));
    } else {
      return quotient;
    }
  }
};

template <class T, bool kDown>
void DivideIntegers(const void* a, const void* b, const void* c, void* result, int64_t count) {
  static const MapLoop divide = Vectorized<IntegerQuotient<kDown>, T, T>().loop;
  T zeros = 0;
  for (int64_t i = 0; i < count; ++i) zeros |= static_cast<const T*>(b)[i] == 0;
  Require(zeros == 0, "integer division by zero");
  divide(a, b, c, result, count);
}

template <bool kDown>
MapFunction IntegerDivision(const Call& c) {
  return Dispatch(Integers{}, c.dtype(0), []<class T> {
    return MapFunction{.loop = DivideIntegers<T, (kDown && std::is_signed_v<T>)>,
                       .nanoseconds = 0.1F * sizeof(T)};
  });
}

// The divisor is scaled first, so that its square cannot overflow.
constexpr auto kComplexDivision =
    Pointwise<Complexes, Simd::kDiv>([](const auto& a, const auto& b) {
      const auto scale = std::max(std::abs(b.real()), std::abs(b.imag()));
      const auto real = b.real() / scale;
      const auto imag = b.imag() / scale;
      const auto norm = real * b.real() + imag * b.imag();
      return std::complex((a.real() * real + a.imag() * imag) / norm,
                          (a.imag() * real - a.real() * imag) / norm);
    });

Values QuotientPartials(std::string_view divide, Term x, Term y, Term g) {
  const Term divisor = y.Conj();
  return {g(divide, divisor), g * (-x.Conj())(divide, divisor)(divide, divisor)};
}

Lowered LowerMod(Builder& b, const Call& c) {
  const Term x(b, c.inputs[0]);
  const Term y(b, c.inputs[1]);
  if (IsFloating(x->dtype)) return {};
  return {x - x(c.Is("FloorMod") ? "FloorDiv" : "RealDiv", y) * y};
}

constexpr Op kOps[] = {
    {.signature = "RealDiv(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "Divides element by element, with broadcasting: x / y.",
     .lower = DropNeutral<1, false>,
     .map =
         [](const Call& c) {
           return IsInexact(c.dtype(0)) ? kComplexDivision(c) : IntegerDivision<false>(c);
         },
     .gradient = Partials(
         [](Term x, Term y, Term, Term g) { return QuotientPartials("RealDiv", x, y, g); })},
    {.signature = "Div(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary =
         "Divides element by element, with broadcasting: x / y; integers round towards zero.",
     .lower = Composed([](Term x, Term y) { return x / y; })},
    {.signature = "Reciprocal(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "The reciprocal of each element: 1 / x.",
     .lower = Composed([](Term x) { return 1 / x; }),
     .gradient = Derivative([](Term, Term y, Term g) { return -g * y.Conj()("Square"); })},
    {.signature = "Inv(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "An older spelling of Reciprocal. To invert a matrix, use MatrixInverse.",
     .lower = Composed([](Term x) { return x("Reciprocal"); })},
    {.signature = "DivNoNan(x: T, y: T) -> (z: T) {T: floats|complexes}",
     .summary = "x / y, or 0 where y is 0.",
     .lower = IfComplex([](Term x, Term y) { return (x / y)("_WhereNonzero", y); }),
     .map = OnVectors<Simd::kDivNoNan>,
     .gradient = Partials(
         [](Term x, Term y, Term, Term g) { return QuotientPartials("DivNoNan", x, y, g); })},
    {.signature = "Xdivy(x: T, y: T) -> (z: T) {T: floats|complexes}",
     .summary = "x / y, or 0 where x is 0.",
     .lower = Composed([](Term x, Term y) { return (x / y)("_WhereNonzero", x); }),
     .gradient = Partials([](Term x, Term y, Term, Term g) {
       return Values{g * x("NotEqual", 0).As(x->dtype)("Xdivy", y), g * (-x)("Xdivy", y("Square"))};
     }),
     .traits = kWidensHalves},
    {.signature = "FloorDiv(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "Divides x by y and rounds down, as Python's // does.",
     .lower =
         [](Builder& b, const Call& c) {
           return IsInexact(c.dtype(0)) ? b("Floor", {b("RealDiv", c.inputs)}) : Lowered();
         },
     .map = IntegerDivision<true>,
     .gradient = NoGradient,
     .traits = kTakesHalves},
    {.signature = "TruncateDiv(x: T, y: T) -> (z: T) {T: reals|complexes}",
     .summary = "x / y, rounded towards zero.",
     .lower = Composed(
         [](Term x, Term y) { return IsInexact(x->dtype) ? (x / y)("_Truncate") : x / y; }),
     .gradient = NoGradient},
    {.signature = "FloorMod(x: T, y: T) -> (z: T) {T: reals}",
     .summary = "The modulo: the remainder of x / y, with the sign of y, as Python's % gives.",
     .lower = LowerMod,
     .map = OnVectors<Simd::kModulo>,
     .gradient =
         Partials([](Term x, Term y, Term, Term g) { return Values{g, g * -x("FloorDiv", y)}; })},
    {.signature = "TruncateMod(x: T, y: T) -> (z: T) {T: floats|indices}",
     .summary = "The remainder of x / y, with the sign of x.",
     .lower = LowerMod,
     .map = OnVectors<Simd::kRemainder>,
     .gradient = Partials(
         [](Term x, Term y, Term, Term g) { return Values{g, g * -x("TruncateDiv", y)}; })},
    {.signature = "Mod(x: T, y: T) -> (z: T) {T: floats|indices}",
     .summary = "An older spelling of TruncateMod.",
     .lower = Composed([](Term x, Term y) { return x("TruncateMod", y); })},
    {.signature = "_Truncate(x: T) -> (y: T)",
     .summary = "Rounds towards zero.",
     .map = OnVectors<Simd::kTruncate>},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
