// Element-wise functions of one operand.
#include "ops/family.h"
#include "ops/pointwise.h"

namespace runnel {
namespace {

using Signed = Types<int32_t, int64_t, int8_t, int16_t>;

constexpr Op kOps[] = {
    {.signature = "Neg(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "-x.",
     .map = Pointwise<WordsAndComplexes, Simd::kNeg>([](auto a) { return -a; })},
    {.signature = "Abs(x: T) -> (y: T) {T: floats|signed}",
     .summary = "The absolute value.",
     .map = Pointwise<Signed, Simd::kAbs>([](auto a) { return a < 0 ? -a : a; })},
    {.signature = "Sign(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "-1, 0 or 1, by the sign of x; NaN stays.",
     .map = Pointwise<Signed::With<float, double>>([](auto a) {
       return a > 0 ? 1 : a < 0 ? -1 : a;
     })},
    {.signature = "Square(x: T) -> (y: T) {T: reals|complexes}",
     .summary = "x * x.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("Mul", {c.inputs[0], c.inputs[0]});
     }},
    {.signature = "Reciprocal(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "1 / x.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("RealDiv", {b.Scalar(c.inputs[0], 1), c.inputs[0]});
     }},
    {.signature = "Floor(x: T) -> (y: T) {T: floats}",
     .summary = "Rounds down.",
     .map = OnVectors<Simd::kFloor>},
    {.signature = "Ceil(x: T) -> (y: T) {T: floats}",
     .summary = "Rounds up.",
     .map = OnVectors<Simd::kCeil>},
    {.signature = "Round(x: T) -> (y: T) {T: floats|signed|complexes}",
     .summary = "Rounds to the nearest integer, and halves to the even one.",
     .map = Pointwise<Indices, Simd::kRound>([](auto a) { return a; })},
    {.signature = "Sqrt(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The square root.",
     .map = OneByOne<Complexes, Simd::kSqrt>([](auto z) { return std::sqrt(z); })},
    {.signature = "Rsqrt(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "1 / sqrt(x).",
     .map = OnVectors<Simd::kRsqrt>},
    {.signature = "Exp(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "e to the power x.",
     .map = OneByOne<Complexes, Simd::kExp>([](auto z) { return std::exp(z); })},
    {.signature = "Expm1(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "exp(x) - 1, accurate near 0.",
     .map = OnVectors<Simd::kExpm1>},
    {.signature = "Log(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The natural logarithm.",
     .map = OneByOne<Complexes, Simd::kLog>([](auto z) { return std::log(z); })},
    {.signature = "Log1p(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "log(1 + x), accurate near 0.",
     .map = OnVectors<Simd::kLog1p>},
    {.signature = "Tanh(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The hyperbolic tangent.",
     .map = OnVectors<Simd::kTanh>},
    {.signature = "Sigmoid(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "1 / (1 + exp(-x)).",
     .map = OnVectors<Simd::kSigmoid>},
    {.signature = "Erf(x: T) -> (y: T) {T: floats}",
     .summary = "The error function.",
     .map = OnVectors<Simd::kErf>},
    {.signature = "Erfc(x: T) -> (y: T) {T: floats}",
     .summary = "1 - erf(x), accurate for large x.",
     .map = OnVectors<Simd::kErfc>},
    {.signature = "Sin(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The sine.",
     .map = OnVectors<Simd::kSin>},
    {.signature = "Cos(x: T) -> (y: T) {T: floats|complexes}",
     .summary = "The cosine.",
     .map = OnVectors<Simd::kCos>},

    {.signature = "TanhGrad(y: T, dy: T) -> (z: T) {T: floats|complexes}",
     .summary = "The gradient of Tanh, from its output.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Value* y = c.inputs[0];
       return b("Mul", {c.inputs[1], b("Sub", {b.Scalar(y, 1), b("Square", {y})})});
     }},
    {.signature = "SigmoidGrad(y: T, dy: T) -> (z: T) {T: floats|complexes}",
     .summary = "The gradient of Sigmoid, from its output.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Value* y = c.inputs[0];
       return b("Mul", {b("Mul", {c.inputs[1], y}), b("Sub", {b.Scalar(y, 1), y})});
     }},
    {.signature = "SqrtGrad(y: T, dy: T) -> (z: T) {T: floats|complexes}",
     .summary = "The gradient of Sqrt, from its output.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("RealDiv", {b("Mul", {c.inputs[1], b.Scalar(c.inputs[0], 0.5)}), c.inputs[0]});
     }},
    {.signature = "RsqrtGrad(y: T, dy: T) -> (z: T) {T: floats|complexes}",
     .summary = "The gradient of Rsqrt, from its output.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Value* y = c.inputs[0];
       return b("Mul",
                {b("Mul", {b("Mul", {c.inputs[1], y}), b.Scalar(y, -0.5)}), b("Square", {y})});
     }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
