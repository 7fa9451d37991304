// Circular and hyperbolic functions, and their inverses.
#include <complex>

#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

Values Atan2Partials(Term y, Term x, Term g) {
  const Term scaled = g / (y("Square") + x("Square"));
  return {x * scaled, -y * scaled};
}

constexpr Op kOps[] = {
    {.signature = "Sin(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The sine.",
     .map = OneByOne<Complexes, Simd::kSin>([](auto z) { return std::sin(z); }),
     .gradient = Derivative([](Term x, Term, Term g) { return g * x.Conj()("Cos"); })},
    {.signature = "Cos(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The cosine.",
     .map = OneByOne<Complexes, Simd::kCos>([](auto z) { return std::cos(z); }),
     .gradient = Derivative([](Term x, Term, Term g) { return -g * x.Conj()("Sin"); })},
    {.signature = "Tan(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The tangent.",
     .map = OneByOne<Complexes, Simd::kTan>([](auto z) { return std::tan(z); }),
     .gradient = Derivative([](Term x, Term, Term g) { return g / x.Conj()("Cos")("Square"); })},
    {.signature = "Asin(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The inverse of the sine.",
     .map = OneByOne<Complexes, Simd::kAsin>([](auto z) { return std::asin(z); }),
     .gradient =
         Derivative([](Term x, Term, Term g) { return g * (1 - x.Conj()("Square"))("Rsqrt"); })},
    {.signature = "Acos(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The inverse of the cosine.",
     .map = OneByOne<Complexes, Simd::kAcos>([](auto z) { return std::acos(z); }),
     .gradient =
         Derivative([](Term x, Term, Term g) { return -g * (1 - x.Conj()("Square"))("Rsqrt"); })},
    {.signature = "Atan(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The inverse of the tangent.",
     .map = OneByOne<Complexes, Simd::kAtan>([](auto z) { return std::atan(z); }),
     .gradient = Derivative([](Term x, Term, Term g) { return g / (1 + x.Conj()("Square")); })},
    {.signature = "Atan2(y: T, x: T) -> (z: T) {T: floats}",
     .summary = "The angle of the point (x, y), from -pi to pi.",
     .map = OnVectors<Simd::kAtan2>,
     .gradient = Partials([](Term y, Term x, Term, Term g) { return Atan2Partials(y, x, g); })},
    {.signature = "Sinh(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The hyperbolic sine.",
     .map = OneByOne<Complexes, Simd::kSinh>([](auto z) { return std::sinh(z); }),
     .gradient = Derivative([](Term x, Term, Term g) { return g * x.Conj()("Cosh"); })},
    {.signature = "Cosh(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The hyperbolic cosine.",
     .map = OneByOne<Complexes, Simd::kCosh>([](auto z) { return std::cosh(z); }),
     .gradient = Derivative([](Term x, Term, Term g) { return g * x.Conj()("Sinh"); })},
    {.signature = "Tanh(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The hyperbolic tangent.",
     .map = OneByOne<Complexes, Simd::kTanh>([](auto z) { return std::tanh(z); }),
     .gradient = Derivative([](Term, Term y, Term g) { return y.Conj()("TanhGrad", g); })},
    {.signature = "Asinh(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The inverse of the hyperbolic sine.",
     .map = OneByOne<Complexes, Simd::kAsinh>([](auto z) { return std::asinh(z); }),
     .gradient = Derivative([](Term, Term y, Term g) { return g / y.Conj()("Cosh"); })},
    {.signature = "Acosh(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The inverse of the hyperbolic cosine.",
     .map = OneByOne<Complexes, Simd::kAcosh>([](auto z) { return std::acosh(z); }),
     .gradient = Derivative([](Term, Term y, Term g) { return g / y.Conj()("Sinh"); })},
    {.signature = "Atanh(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The inverse of the hyperbolic tangent.",
     .map = OneByOne<Complexes, Simd::kAtanh>([](auto z) { return std::atanh(z); }),
     .gradient = Derivative([](Term x, Term, Term g) { return g / (1 - x.Conj()("Square")); })},
    {.signature = "TanhGrad(y: T, dy: T) -> (z: T) {T: floats|complexes}",
     .summary = "The gradient of Tanh, from its output.",
     .lower = Composed([](Term y, Term dy) { return dy * (1 - y("Square")); }),
     .gradient = Partials([](Term y, Term dy, Term, Term g) {
       return Values{g * -2 * dy.Conj() * y.Conj(), y.Conj()("TanhGrad", g)};
     }),
     .traits = kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
