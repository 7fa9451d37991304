// Activation functions and their gradients.
#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

constexpr double kSeluAlpha = 1.6732632423543772848;
constexpr double kSeluScale = 1.0507009873554804934;

// The ops named *Grad take the gradient first and then the activation's input or output.

void EqualShapes(Call& c) { c.out() = Unify(c.shape(0), c.shape(1)); }

template <bool kUsesOutput>
Values ByGradOp(Builder& b, const Call& c, const Values& gradients) {
  const std::string op = fmt::format("{}Grad", c.op->name());
  return {b(op, {gradients[0], kUsesOutput ? c.outputs[0] : c.inputs[0]}, c.attrs)};
}

// The gradient of a *Grad op whose activation is made of straight pieces.
Values StraightGradient(Builder& b, const Call& c, const Values& gradients) {
  return {b(c.op->name(), {gradients[0], c.inputs[1]}, c.attrs), b("ZerosLike", {c.inputs[1]})};
}

Values ExponentialPartials(std::string_view op, Term dy, Term y, Term g) {
  return {g(op, y), Where(y("Less", 0), g * dy, 0)};
}

Lowered LowerLeakyReluGrad(Builder& b, const Call& c) {
  const Term dy(b, c.inputs[0]);
  return {Where(Term(b, c.inputs[1])("Greater", 0), dy, dy * c.Float("alpha"))};
}

constexpr Op kOps[] = {
    {.signature = "Relu(features: T) -> (activations: T) {T: reals|qint8}",
     .summary = "The rectified linear activation: max(features, 0).",
     .lower = Composed([](Term x) { return x("Maximum", 0); }),
     .gradient = ByGradOp<true>},
    {.signature = "ReluGrad(gradients: T, features: T) -> (backprops: T) {T: reals}",
     .summary = "The gradient of Relu.",
     .shape = EqualShapes,
     .map =
         Pointwise<Integers, Simd::kWherePositive>([](auto dy, auto x) { return x > 0 ? dy : 0; }),
     .gradient = StraightGradient},
    {.signature = "Relu6(features: T) -> (activations: T) {T: reals}",
     .summary = "Relu with a ceiling: min(max(features, 0), 6).",
     .lower = Composed([](Term x) { return x("Relu")("Minimum", 6); }),
     .gradient = ByGradOp<true>,
     .traits = kWidensHalves},
    {.signature = "Relu6Grad(gradients: T, features: T) -> (backprops: T) {T: reals}",
     .summary = "The gradient of Relu6.",
     .lower = Composed([](Term dy, Term x) {
       return dy("ReluGrad", x)("ReluGrad", 6 - (IsFloating(x->dtype) ? x : x("Minimum", 6)));
     }),
     .gradient = StraightGradient,
     .traits = kWidensHalves},
    {.signature =
         "LeakyRelu(features: T) -> (activations: T) {alpha: float = 0.2, T: floats = float32}",
     .summary = "Each element where it is positive, and `alpha` times it elsewhere.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return {Term(b, c.inputs[0])("_Leaky", c.Float("alpha"))};
     },
     .gradient = ByGradOp<false>},
    {.signature = "LeakyReluGrad(gradients: T, features: T) -> (backprops: T) {alpha: float = 0.2, "
                  "T: floats = float32}",
     .summary = "The gradient of LeakyRelu.",
     .shape = EqualShapes,
     .lower = LowerLeakyReluGrad,
     .gradient = StraightGradient},
    {.signature = "Elu(features: T) -> (activations: T) {T: floats}",
     .summary =
         "The exponential linear activation: x for a positive element x, and else exp(x) - 1.",
     .map = OnVectors<Simd::kElu>,
     .gradient = ByGradOp<true>},
    {.signature = "EluGrad(gradients: T, outputs: T) -> (backprops: T) {T: floats}",
     .summary = "The gradient of Elu, from its output.",
     .shape = EqualShapes,
     .lower = Composed([](Term dy, Term y) { return Where(y("Less", 0), (y + 1) * dy, dy); }),
     .gradient = Partials(
         [](Term dy, Term y, Term, Term g) { return ExponentialPartials("EluGrad", dy, y, g); }),
     .traits = kWidensHalves},
    {.signature = "Selu(features: T) -> (activations: T) {T: floats}",
     .summary = "Elu, scaled to keep a mean of 0 and a variance of 1.",
     .lower = Composed([](Term x) { return x("Elu")("_Leaky", kSeluAlpha) * kSeluScale; }),
     .gradient = ByGradOp<true>,
     .traits = kWidensHalves},
    {.signature = "SeluGrad(gradients: T, outputs: T) -> (backprops: T) {T: floats}",
     .summary = "The gradient of Selu, from its output.",
     .shape = EqualShapes,
     .lower = Composed([](Term dy, Term y) {
       return dy * Where(y("Less", 0), y + kSeluAlpha * kSeluScale, kSeluScale);
     }),
     .gradient = Partials(
         [](Term dy, Term y, Term, Term g) { return ExponentialPartials("SeluGrad", dy, y, g); }),
     .traits = kWidensHalves},
    {.signature = "Softplus(features: T) -> (activations: T) {T: floats}",
     .summary = "A smooth Relu: log(1 + exp(features)).",
     .map = OnVectors<Simd::kSoftplus>,
     .gradient = Derivative([](Term x, Term, Term g) { return g * x("Sigmoid"); })},
    {.signature = "Softsign(features: T) -> (activations: T) {T: floats}",
     .summary = "An activation between -1 and 1: features / (1 + |features|).",
     .lower = Composed([](Term x) { return x / (1 + x("Abs")); }),
     .gradient = ByGradOp<false>,
     .traits = kWidensHalves},
    {.signature = "SoftsignGrad(gradients: T, features: T) -> (backprops: T) {T: floats}",
     .summary = "The gradient of Softsign.",
     .shape = EqualShapes,
     .lower = Composed([](Term dy, Term x) { return dy / (1 + x("Abs"))("Square"); }),
     .traits = kWidensHalves},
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
