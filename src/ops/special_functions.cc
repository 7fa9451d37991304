// The error, gamma, beta, zeta and Bessel functions.
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/iterative_functions.h"
#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

template <Iterative kFunction>
MapFunction Iterated(const Call& c) {
  return IterativeFunction(kFunction, c.dtype(0));
}

Term ErfSlope(Term x) { return (-x("Square"))("Exp") * (2 * inv_sqrtpi); }

// (-1)^(n + 1) n! zeta(n + 1, x) for a whole n above 0.
Term Polygamma(Term n, Term x) {
  if (n->AsNumber() == 0 && n->shape.rank() == 0) return x("Digamma");
  const Term factor = (n("FloorMod", 2) * 2 - 1) * (n + 1)("Lgamma")("Exp");
  const Term defined = n("Floor")("Equal", n("Abs"));
  const Term higher =
      Where(defined, factor, std::numeric_limits<double>::quiet_NaN()) * (n + 1)("Zeta", x);
  return Where(n("Equal", 0), x("Digamma"), higher);
}

Values IgammaPartials(Term a, Term x, Term g) {
  return {g * a("IgammaGradA", x), g * ((a - 1) * x("Log") - x - a("Lgamma"))("Exp")};
}

// Only scalars are broadcast.
void BetaincShape(Call& c) {
  Shape shape = Shape::Unknown();
  for (const Value* input : c.inputs) {
    if (input->shape.rank() > 0) c.out() = shape = Unify(shape, input->shape);
  }
}

Values BetaincGradient(Builder& builder, const Call& c, const Values& gradients) {
  const Term a(builder, c.inputs[0]);
  const Term b(builder, c.inputs[1]);
  const Term x(builder, c.inputs[2]);
  const Term log_beta = a("Lgamma") + b("Lgamma") - (a + b)("Lgamma");
  const Term density = ((b - 1)("Xlog1py", -x) + (a - 1)("Xlogy", x) - log_beta)("Exp");
  return {nullptr, nullptr, SumToShapeOf(builder, Term(builder, gradients[0]) * density, x)};
}

constexpr Op kOps[] = {
    {.signature = "Erf(x: T) -> (y: T) {T: floats}",
     .summary = "The error function.",
     .map = OnVectors<Simd::kErf>,
     .gradient = Derivative([](Term x, Term, Term g) { return g * ErfSlope(x); })},
    {.signature = "Erfc(x: T) -> (y: T) {T: floats}",
     .summary = "1 - erf(x), accurate for large x.",
     .map = OnVectors<Simd::kErfc>,
     .gradient = Derivative([](Term x, Term, Term g) { return -g * ErfSlope(x); })},
    {.signature = "Erfinv(x: T) -> (y: T) {T: floats}",
     .summary = "The inverse of the error function.",
     .lower = Composed([](Term x) { return (x * 0.5 + 0.5)("Ndtri") * (1 / sqrt2); }),
     .gradient = Derivative(
         [](Term, Term y, Term g) { return g * (0.5 / inv_sqrtpi) * y("Square")("Exp"); }),
     .traits = kWidensHalves},
    {.signature = "Ndtri(x: T) -> (y: T) {T: floats}",
     .summary = "The quantile function of the standard normal distribution.",
     .map = OnVectors<Simd::kNdtri>,
     .gradient = Derivative([](Term, Term y, Term g) {
       return g * (sqrt2 / inv_sqrtpi) * (y("Square") * 0.5)("Exp");
     })},
    {.signature = "Lgamma(x: T) -> (y: T) {T: floats}",
     .summary = "The logarithm of the gamma function's magnitude.",
     .map = OnVectors<Simd::kLgamma>,
     .gradient = Derivative([](Term x, Term, Term g) { return g * x("Digamma"); })},
    {.signature = "Digamma(x: T) -> (y: T) {T: floats}",
     .summary = "The derivative of Lgamma.",
     .map = OnVectors<Simd::kDigamma>,
     .gradient = Derivative([](Term x, Term, Term g) {
       const Term wide = IsHalf(x->dtype) ? x.As(DType::kFloat) : x;  // Polygamma takes no halves.
       return g * wide.Like(1)("Polygamma", wide).As(x->dtype);
     })},
    {.signature = "Polygamma(a: T, x: T) -> (z: T) {T: float32|float64}",
     .summary = "The derivative of Digamma of order a.",
     .lower = Composed([](Term n, Term x) { return Polygamma(n, x); }),
     .gradient = Partials([](Term n, Term x, Term, Term g) {
       return Values{nullptr, g * (n + 1)("Polygamma", x)};
     })},
    {.signature = "Zeta(x: T, q: T) -> (z: T) {T: float32|float64}",
     .summary = "Hurwitz's zeta function: the sum of (q + n)^-x over n from 0.",
     .map = Iterated<Iterative::kZeta>,
     .gradient = Partials([](Term x, Term q, Term, Term g) {
       return Values{nullptr, g * -x * (x + 1)("Zeta", q)};
     })},
    {.signature = "Igamma(a: T, x: T) -> (z: T) {T: floats}",
     .summary = "The regularized lower incomplete gamma function.",
     .map = Iterated<Iterative::kIgamma>,
     .gradient = Partials([](Term a, Term x, Term, Term g) { return IgammaPartials(a, x, g); })},
    {.signature = "Igammac(a: T, x: T) -> (z: T) {T: floats}",
     .summary = "The regularized upper incomplete gamma function.",
     .map = Iterated<Iterative::kIgammac>,
     .gradient = Partials([](Term a, Term x, Term, Term g) { return IgammaPartials(a, x, -g); })},
    {.signature = "IgammaGradA(a: T, x: T) -> (z: T) {T: float32|float64}",
     .summary = "The derivative of Igamma by a.",
     .map = Iterated<Iterative::kIgammaGradA>},
    {.signature = "Betainc(a: T, b: T, x: T) -> (z: T) {T: float32|float64}",
     .summary = "The regularized incomplete beta function.",
     .shape = BetaincShape,
     .map = Iterated<Iterative::kBetainc>,
     .gradient = BetaincGradient,
     .traits = kAnyRank},
    {.signature = "BesselI0e(x: T) -> (y: T) {T: floats}",
     .summary = "The modified Bessel function of order 0, times exp(-|x|).",
     .map = OnVectors<Simd::kBesselI0e>,
     .gradient =
         Derivative([](Term x, Term y, Term g) { return g * (x("BesselI1e") - x("Sign") * y); })},
    {.signature = "BesselI1e(x: T) -> (y: T) {T: floats}",
     .summary = "The modified Bessel function of order 1, times exp(-|x|).",
     .map = OnVectors<Simd::kBesselI1e>,
     .gradient = Derivative([](Term x, Term y, Term g) {
       return g * Where(x("Equal", 0), 0.5, x("BesselI0e") - y * (x("Sign") + x("Reciprocal")));
     })},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
