// Activation functions and their gradients.
#include "ops/family.h"
#include "ops/pointwise.h"

namespace runnel {
namespace {

Lowered LowerSelu(Builder& b, const Call& c) {
  Value* elu = b("Elu", c.inputs);
  Value* bent = b("_Leaky", {elu, b.Scalar(elu, 1.6732632423543772848)});
  return b("Mul", {bent, b.Scalar(elu, 1.0507009873554804934)});
}

constexpr Op kOps[] = {
    {.signature = "Relu(features: T) -> (activations: T) {T: reals|qint8}",
     .summary = "max(x, 0).",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("Maximum", {c.inputs[0], b.Scalar(c.inputs[0], 0)});
     }},
    {.signature = "Relu6(features: T) -> (activations: T) {T: reals}",
     .summary = "min(max(x, 0), 6).",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("Minimum", {b("Relu", c.inputs), b.Scalar(c.inputs[0], 6)});
     }},
    {.signature =
         "LeakyRelu(features: T) -> (activations: T) {alpha: float = 0.2, T: floats = float32}",
     .summary = "x where it is positive, and alpha * x elsewhere.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("_Leaky", {c.inputs[0], b.Scalar(c.inputs[0], c.Float("alpha"))});
     }},
    {.signature = "Elu(features: T) -> (activations: T) {T: floats}",
     .summary = "x where it is positive, and exp(x) - 1 elsewhere.",
     .map = OnVectors<Simd::kElu>},
    {.signature = "Selu(features: T) -> (activations: T) {T: floats}",
     .summary = "Elu, scaled to keep a mean of 0 and a variance of 1.",
     .lower = LowerSelu},
    {.signature = "Softplus(features: T) -> (activations: T) {T: floats}",
     .summary = "log(1 + exp(x)).",
     .map = OnVectors<Simd::kSoftplus>},
    {.signature = "ReluGrad(gradients: T, features: T) -> (backprops: T) {T: reals}",
     .summary = "The gradient of Relu.",
     .shape = [](Call& c) { Unify(c.shape(0), c.shape(1)); },
     .map = OnVectors<Simd::kWherePositive>},
    {.signature = "Relu6Grad(gradients: T, features: T) -> (backprops: T) {T: reals}",
     .summary = "The gradient of Relu6.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Value* x = c.inputs[1];
       return b("ReluGrad", {b("ReluGrad", c.inputs), b("Sub", {b.Scalar(x, 6), x})});
     }},
    {.signature = "_Swish(x: T) -> (y: T)",
     .summary = "x * sigmoid(x).",
     .map = OnVectors<Simd::kSwish>},
    {.signature = "_Leaky(x: T, slope: T) -> (y: T)",
     .summary = "x where it is positive, and slope * x elsewhere.",
     .map = OnVectors<Simd::kLeaky>},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
