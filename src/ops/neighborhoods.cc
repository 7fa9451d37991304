// Ops that read overlapping neighbourhoods, of pixels or of channels, as views of a padded input.
#include "ops/family.h"
#include "ops/sliding.h"
#include "ops/term_axes.h"

namespace runnel {
namespace {

Value* PadWithZeros(Builder& b, Value* x, const Ints& pads) {
  return b("Pad", {x, b.Reshape(b.Vector(pads), {x->shape.rank(), 2})});
}

void PatchesShape(Call& c) {
  const Shape images = c.ShapeOfRank(0, 4);
  const Ints size = SpatialAttr(c, "ksizes", 2);
  c.out() = Sliding::OfNode(c, 2)
                .OutputPixels(images, size)
                .Append(MultiplyDims(size[0] * size[1], images[3]));
}

Lowered ExpandPatches(Builder& b, const Call& c) {
  const Ints size = SpatialAttr(c, "ksizes", 2);
  const Sliding s = Sliding::OfNode(c, 2).WithExplicitPads(c.shape(0), size);
  Value* padded =
      PadWithZeros(b, c.inputs[0], {0, 0, s.pads[0], s.pads[1], s.pads[2], s.pads[3], 0, 0});
  const Ints step = StridedView::Dense(padded->shape).strides;
  const StridedView patches = {0,
                               c.out().Slice(0, 3).Append(size).Append(c.shape(0)[3]).ToInts(),
                               {step[0], step[1] * s.strides[0], step[2] * s.strides[1],
                                step[1] * s.dilations[0], step[2] * s.dilations[1], 1}};
  return b.Reshape(b.View(padded, patches), c.out());
}

// The patches of an image whose pixels are numbered from 1 say where each tap came from.
Values PatchesGradient(Builder& b, const Call& c, const Values& g) {
  const Term images(b, c.inputs[0]);
  const Term one = Int32(b, 1);
  const Term pixels = Dim(images, 1) * Dim(images, 2);
  const Term numbers =
      one("Range", pixels + 1, 1)("Reshape", one("Pack", Dim(images, 1), Dim(images, 2), 1));
  const Term flat(b, b.Reshape(numbers.With(c.attrs, "ExtractImagePatches") - 1, {-1}));
  Value* taps = b("Reshape", {g[0], Dim(images, 0)("Pack", flat("Size"), Dim(images, 3))});
  Value* sums = b("UnsortedSegmentSum", {b.Transpose(taps, {1, 0, 2}), flat, pixels});
  return {b("Reshape", {b.Transpose(sums, {1, 0, 2}), images("Shape")})};
}

void ResponseShape(Call& c) {
  const int64_t radius = c.Int("depth_radius");
  Require(radius >= 0 && radius <= INT32_MAX, "'depth_radius' cannot be {}", radius);
  c.out() = Shape::OfRank(4);
  for (int i = 0; i < c.arity(); ++i) c.out() = Unify(c.out(), c.ShapeOfRank(i, 4));
}

// The sum of each channel and those within the radius of it.
Term SumNearChannels(const Call& c, Term x) {
  Builder& b = x.builder();
  const int64_t channels = x->shape[3];
  const int64_t radius = std::min(c.Int("depth_radius"), channels - 1);
  Value* padded = PadWithZeros(b, x, {0, 0, 0, 0, 0, 0, radius, radius});
  Term sum(b, b.Narrow(padded, 3, 0, channels));
  for (int64_t i = 1; i <= 2 * radius; ++i) sum = sum + Term(b, b.Narrow(padded, 3, i, channels));
  return sum;
}

Term ResponseNorm(const Call& c, Term x) {
  return SumNearChannels(c, x * x) * c.Float("alpha") + c.Float("bias");
}

Term ToMinusBeta(const Call& c, Term norm) {
  const double beta = c.Float("beta");
  if (beta == 1) return norm("Reciprocal");
  return beta == 0.5 ? norm("Rsqrt") : (norm("Log") * -beta)("Exp");
}

Lowered ExpandResponse(Builder& b, const Call& c) {
  const Term x(b, c.inputs[0]);
  return {x * ToMinusBeta(c, ResponseNorm(c, x))};
}

Lowered ExpandResponseGradient(Builder& b, const Call& c) {
  const auto [g, x, y] = Terms<3>(b, c.inputs);
  const Term norm = ResponseNorm(c, x);
  const double factor = -2.0 * c.Float("alpha") * c.Float("beta");
  return {g * ToMinusBeta(c, norm) + x * factor * SumNearChannels(c, g * y / norm)};
}

constexpr Op kOps[] = {
    {.signature =
         "ExtractImagePatches(images: T) -> (patches: T) {ksizes: list(int) >= 4, strides: "
         "list(int) >= 4, rates: list(int) >= 4, T: reals|complexes|bool, padding: 'SAME'|'VALID'}",
     .summary = "Puts the pixels under each position of a window side by side, as channels.",
     .shape = PatchesShape,
     .expand = ExpandPatches,
     .gradient = PatchesGradient,
     .traits = kAnyRank},
    {.signature = "LRN(input: T) -> (output: T) {depth_radius: int = 5, bias: float = 1, alpha: "
                  "float = 1, beta: float = 0.5, T: float32|bfloat16|float16 = float32}",
     .summary = "Local response normalization: input / (bias + alpha * the sum of squares over "
                "nearby channels) ^ beta.",
     .shape = ResponseShape,
     .expand = ExpandResponse,
     .gradient = [](Builder& b, const Call& c, const Values& g) -> Values {
       return {b("LRNGrad", {g[0], c.inputs[0], c.outputs[0]}, c.attrs)};
     },
     .traits = kAnyRank | kWidensHalves},
    {.signature = "LRNGrad(input_grads: T, input_image: T, output_image: T) -> (output: T) "
                  "{depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5, "
                  "T: float32|bfloat16|float16 = float32}",
     .summary = "The gradient of LRN.",
     .shape = ResponseShape,
     .expand = ExpandResponseGradient,
     .traits = kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
