// Complex numbers and their parts.
#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

void RequireOnePrecision(const Call& c) {
  Require(PartOf(c.dtype(0)) == PartOf(c.out_dtype()), "{} and {} differ in precision", c.dtype(0),
          c.out_dtype());
}

template <int kPart>
Lowered LowerPart(Builder& /*b*/, const Call& c) {
  RequireOnePrecision(c);
  const Call* joined = c.inputs[0]->From("Complex");
  const bool whole = joined && c.shape(0).known() && joined->shape(kPart) == c.shape(0);
  return whole ? Lowered(joined->inputs[kPart]) : Lowered();
}

Lowered LowerConj(Builder& /*b*/, const Call& c) {
  if (IsFloating(c.dtype(0))) return c.inputs[0];
  const Call* inner = c.inputs[0]->From("Conj");
  return inner ? Lowered(inner->inputs[0]) : Lowered();
}

constexpr Op kOps[] = {
    {.signature = "Complex(real: T, imag: T) -> (out: Tout) {T: float32|float64 = float32, Tout: "
                  "complexes = complex64}",
     .summary = "Complex numbers from their real and imaginary parts.",
     .lower =
         [](Builder&, const Call& c) {
           RequireOnePrecision(c);
           return Lowered();
         },
     .map = Pointwise<Floats>([](auto a, auto b) { return std::complex(a, b); }),
     .gradient =
         Partials([](Term, Term, Term, Term g) { return Values{g.Part("Real"), g.Part("Imag")}; })},
    {.signature = "Real(input: T) -> (output: Tout) {T: complexes = complex64, Tout: "
                  "float32|float64 = float32}",
     .summary = "The real part.",
     .lower = LowerPart<0>,
     .map = Pointwise<Complexes>([](const auto& z) { return z.real(); }),
     .gradient = Derivative([](Term, Term, Term g) { return g.PlusI(g.Like(0)); })},
    {.signature = "Imag(input: T) -> (output: Tout) {T: complexes = complex64, Tout: "
                  "float32|float64 = float32}",
     .summary = "The imaginary part.",
     .lower = LowerPart<1>,
     .map = Pointwise<Complexes>([](const auto& z) { return z.imag(); }),
     .gradient = Derivative([](Term, Term, Term g) { return g.Like(0).PlusI(g); })},
    {.signature = "Conj(input: T) -> (output: T) {T: complexes|variant = complex64}",
     .summary = "The complex conjugate.",
     .lower = LowerConj,
     .map = Pointwise<Complexes>([](const auto& z) { return std::complex(z.real(), -z.imag()); }),
     .gradient = Derivative([](Term, Term, Term g) { return g.Conj(); })},
    {.signature = "ComplexAbs(x: T) -> (y: Tout) {T: complexes = complex64, Tout: float32|float64 "
                  "= float32}",
     .summary = "The magnitude of a complex number.",
     .lower = Composed([](Term z) { return z.Part("Real")("_Hypot", z.Part("Imag")); }),
     .gradient = Derivative(
         [](Term z, Term y, Term g) { return (g.As(z->dtype) * z)("DivNoNan", y.As(z->dtype)); })},
    {.signature = "Angle(input: T) -> (output: Tout) {T: complexes = complex64, Tout: "
                  "float32|float64 = float32}",
     .summary = "The argument of a complex number, from -pi to pi.",
     .lower = Composed([](Term z) { return z.Part("Imag")("Atan2", z.Part("Real")); }),
     .gradient = Derivative([](Term z, Term, Term g) {
       return -g.As(z->dtype) / z.Part("Imag").PlusI(z.Part("Real"));
     })},

    {.signature = "_Hypot(x: T, y: T) -> (z: T)",
     .summary = "sqrt(x * x + y * y), without overflow on the way.",
     .map = OnVectors<Simd::kHypot>},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
