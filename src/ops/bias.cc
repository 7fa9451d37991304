// Adding a value to each channel.
#include "ops/family.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

int ChannelAxis(const Call& c) {
  return IsChannelsFirst(c) ? 1 : c.ShapeOfLeastRank(0, 2).rank() - 1;
}

void BiasAddShape(Call& c) {
  c.out() = c.ShapeOfLeastRank(0, 2);
  int64_t& channels = c.out()[ChannelAxis(c)];
  Require(c.ShapeOfRank(1, 1).CompatibleWith({channels}),
          "expected a bias for each channel of the shape {}, got the shape {}", c.out(),
          c.shape(1));
  channels = std::max(channels, c.shape(1)[0]);
}

Lowered LowerBiasAdd(Builder& b, const Call& c) {
  if (c.shape(0).has_rank() && !IsChannelsFirst(c) && c.shape(0).back() >= 0 && c.shape(1).known())
    return b("AddV2", c.inputs);
  return {};
}

Lowered ExpandBiasAdd(Builder& b, const Call& c) {
  Shape aligned = c.shape(1);
  while (aligned.rank() < c.out().rank() - ChannelAxis(c)) aligned.Append(1);
  return b("AddV2", {c.inputs[0], b.Reshape(c.inputs[1], aligned)});
}

Lowered ExpandBiasAddGrad(Builder& b, const Call& c) {
  Ints axes;
  for (int axis = 0; axis < c.shape(0).rank(); ++axis) {
    if (axis != ChannelAxis(c)) axes.push_back(axis);
  }
  return b("Sum", {c.inputs[0], b.Vector(axes)});
}

constexpr Op kOps[] = {
    {.signature = "BiasAdd(value: T, bias: T) -> (output: T) {T: numbers, data_format: "
                  "'NHWC'|'NCHW' = 'NHWC'}",
     .summary = "Adds the vector `bias` along the axis of channels, which is the last by default.",
     .shape = BiasAddShape,
     .lower = LowerBiasAdd,
     .expand = ExpandBiasAdd,
     .gradient = [](Builder& b, const Call& c, const Values& g) -> Values {
       return {g[0], b("BiasAddGrad", g, c.attrs)};
     }},
    {.signature = "BiasAddV1(value: T, bias: T) -> (output: T) {T: numbers}",
     .summary = "An older spelling of BiasAdd, channels last.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return b("BiasAdd", c.inputs); }},
    {.signature = "BiasAddGrad(out_backprop: T) -> (output: T) {T: numbers, data_format: "
                  "'NHWC'|'NCHW' = 'NHWC'}",
     .summary = "The gradient of BiasAdd's bias: the sum within each channel.",
     .shape = [](Call& c) { c.out() = {c.ShapeOfLeastRank(0, 2)[ChannelAxis(c)]}; },
     .expand = ExpandBiasAddGrad,
     .gradient = [](Builder& b, const Call& c, const Values& g) -> Values {
       return {b("BiasAdd", {b("ZerosLike", c.inputs), g[0]}, c.attrs)};
     }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
