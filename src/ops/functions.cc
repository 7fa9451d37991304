// Signs, rounding, roots, exponentials and logarithms.
#include <cmath>

#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

// Complex functions are written on the parts, for which there is vector code.

Term ComplexSign(Term z) {
  const Term magnitude = z.Part("ComplexAbs");
  return z.Part("Real")("DivNoNan", magnitude).PlusI(z.Part("Imag")("DivNoNan", magnitude));
}

Term ComplexSqrt(Term z) {
  const Term x = z.Part("Real");
  const Term y = z.Part("Imag");
  const Term larger = (x("Abs") * 0.5 + z.Part("ComplexAbs") * 0.5)("Sqrt");
  const Term smaller = Where(y("IsInf"), larger, (y("Abs") * 0.5)("DivNoNan", larger));
  const Term left = x("Less", 0);
  return Where(left, smaller, larger).PlusI(Where(left, larger, smaller)("_CopySign", y));
}

Term ComplexExp(Term z) {
  const Term magnitude = z.Part("Real")("Exp");
  const Term y = z.Part("Imag");
  return (magnitude * y("Cos")).PlusI(magnitude("MulNoNan", y("Sin")));
}

Term ComplexExpm1(Term z) {
  const Term less_one = z.Part("Real")("Expm1");
  const Term magnitude = z.Part("Real")("Exp");
  const Term y = z.Part("Imag");
  return (less_one - 2 * magnitude * (y * 0.5)("Sin")("Square")).PlusI(magnitude * y("Sin"));
}

Term ComplexLog1p(Term z) {
  const Term x = z.Part("Real");
  const Term y = z.Part("Imag");
  const Term near = (x * (x + 2) + y * y)("Log1p") * 0.5;
  const Term far = (x + 1)("_Hypot", y)("Log");
  return Where(z.Part("ComplexAbs")("Less", 0.5), near, far).PlusI(y("Atan2", x + 1));
}

// The exponential is taken on the side where it cannot overflow.
Term ComplexSigmoid(Term z) {
  const Term right = z.Part("Real")("Greater", 0);
  const Term power = Where(right, -z, z)("Exp");
  return Where(right, 1, power) / (1 + power);
}

Lowered KeepIntegers(Builder& /*b*/, const Call& c) {
  return IsInexact(c.dtype(0)) ? Lowered() : c.inputs[0];
}

constexpr Op kOps[] = {
    {.signature = "Neg(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "Negates each element: -x.",
     .map = Pointwise<WordsAndComplexes, Simd::kNeg>(std::negate()),
     .gradient = Derivative([](Term, Term, Term g) { return -g; })},
    {.signature = "Abs(x: T) -> (y: T) {T: floats|signed}",
     .summary = "The absolute value of each element.",
     .map = Pointwise<Signed, Simd::kAbs>([](auto a) { return a < 0 ? -a : a; }),
     .gradient = Derivative([](Term x, Term, Term g) { return g * x("Sign"); })},
    {.signature = "Sign(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "The sign of each element: x / |x|, or 0 where x is 0.",
     .lower = IfComplex([](Term z) { return ComplexSign(z); }),
     .map = Pointwise<Signed, Simd::kSign>([](auto a) { return int{a > 0} - int{a < 0}; }),
     .gradient = Derivative([](Term x, Term, Term) { return x("ZerosLike"); })},
    {.signature = "_CopySign(x: T, y: T) -> (z: T)",
     .summary = "The magnitude of x, with the sign of y.",
     .map = Pointwise<Floats>([](auto a, auto b) { return std::copysign(a, b); })},
    {.signature = "Floor(x: T) -> (y: T) {T: floats}",
     .summary = "Rounds each element down.",
     .map = OnVectors<Simd::kFloor>,
     .gradient = NoGradient},
    {.signature = "Ceil(x: T) -> (y: T) {T: floats}",
     .summary = "Rounds each element up.",
     .map = OnVectors<Simd::kCeil>,
     .gradient = NoGradient},
    {.signature = "Round(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "Rounds to the nearest integer, and halves to the even one.",
     .lower = KeepIntegers,
     .map = OnVectors<Simd::kRound>,
     .gradient = NoGradient},
    {.signature = "Rint(x: T) -> (y: T) {T: floats}",
     .summary = "Another spelling of Round, for floats.",
     .lower = Composed([](Term x) { return x("Round"); })},
    {.signature = "Square(x: T) -> (y: T) {T: reals|complexes}",
     .summary = "The square of each element: x * x.",
     .lower = Composed([](Term x) { return x * x; }),
     .gradient = Derivative([](Term x, Term, Term g) { return g * (x.Conj() * 2); })},
    {.signature = "Sqrt(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The square root of each element.",
     .lower = IfComplex([](Term z) { return ComplexSqrt(z); }),
     .map = OnVectors<Simd::kSqrt>,
     .gradient = Derivative([](Term, Term y, Term g) { return y("SqrtGrad", g); })},
    {.signature = "Rsqrt(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The reciprocal square root of each element: 1 / sqrt(x).",
     .lower =
         IfComplex([](Term z) { return z("Sqrt").Conj() / z.Part("ComplexAbs").As(z->dtype); }),
     .map = OnVectors<Simd::kRsqrt>,
     .gradient = Derivative([](Term, Term y, Term g) { return y("RsqrtGrad", g); })},
    {.signature = "Exp(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The exponential of each element: e to the power x.",
     .lower = IfComplex([](Term z) { return ComplexExp(z); }),
     .map = OnVectors<Simd::kExp>,
     .gradient = Derivative([](Term, Term y, Term g) { return g * y.Conj(); })},
    {.signature = "Expm1(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "exp(x) - 1, accurate near 0.",
     .lower = IfComplex([](Term z) { return ComplexExpm1(z); }),
     .map = OnVectors<Simd::kExpm1>,
     .gradient = Derivative([](Term x, Term, Term g) { return g * x.Conj()("Exp"); })},
    {.signature = "Log(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The natural logarithm of each element.",
     .lower = IfComplex([](Term z) { return z.Part("ComplexAbs")("Log").PlusI(z.Part("Angle")); }),
     .map = OnVectors<Simd::kLog>,
     .gradient = Derivative([](Term x, Term, Term g) { return g / x.Conj(); })},
    {.signature = "Log1p(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "log(1 + x), accurate near 0.",
     .lower = IfComplex([](Term z) { return ComplexLog1p(z); }),
     .map = OnVectors<Simd::kLog1p>,
     .gradient = Derivative([](Term x, Term, Term g) { return g / (1 + x.Conj()); })},
    {.signature = "Sigmoid(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The logistic activation of each element: 1 / (1 + exp(-x)).",
     .lower = IfComplex([](Term z) { return ComplexSigmoid(z); }),
     .map = OnVectors<Simd::kSigmoid>,
     .gradient = Derivative([](Term, Term y, Term g) { return y.Conj()("SigmoidGrad", g); })},

    {.signature = "SqrtGrad(y: T, dy: T) -> (z: T) {T: floats|complexes}",
     .summary = "The gradient of Sqrt, from its output.",
     .lower = Composed([](Term y, Term dy) { return (dy * 0.5 / y.Conj())("_WhereNonzero", dy); }),
     .gradient = Partials([](Term y, Term, Term z, Term g) {
       const Term ratio = g / y;
       return Values{-ratio.Conj() * z, ratio * 0.5};
     }),
     .traits = kWidensHalves},
    {.signature = "RsqrtGrad(y: T, dy: T) -> (z: T) {T: floats|complexes}",
     .summary = "The gradient of Rsqrt, from its output.",
     .lower = Composed([](Term y, Term dy) {
       return (dy * y.Conj() * -0.5 * y.Conj()("Square"))("_WhereNonzero", dy);
     }),
     .gradient = Partials([](Term y, Term dy, Term, Term g) {
       return Values{-1.5 * g.Conj() * dy * y.Conj()("Square"), y.Conj()("RsqrtGrad", g)};
     }),
     .traits = kWidensHalves},
    {.signature = "SigmoidGrad(y: T, dy: T) -> (z: T) {T: floats|complexes}",
     .summary = "The gradient of Sigmoid, from its output.",
     .lower = Composed([](Term y, Term dy) { return dy * y * (1 - y); }),
     .gradient = Partials([](Term y, Term dy, Term, Term g) {
       return Values{g * dy.Conj() * (1 - 2 * y.Conj()), y.Conj()("SigmoidGrad", g)};
     }),
     .traits = kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
