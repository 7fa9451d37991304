// Pools over images.
#include "kernels/pooling.h"

#include "ops/family.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

Shape PooledShape(const Call& c) {
  const Sliding sliding = Sliding::OfCore(c);
  const Shape input = c.ShapeOfRank(0, sliding.rank() + 2);
  return sliding.OutputPixels(input, c.IntList("size")).Append(input.back());
}

Window WindowOf(const Call& c) { return Sliding::OfCore(c).Over(c.shape(0), c.IntList("size")); }

template <Pooling kKind>
Kernel PreparePool(const Call& c) {
  return Dispatch(Floats{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [window = WindowOf(c)](Context& x) { Pool(kKind, window, x.in<T>(0), x.out<T>()); };
  });
}

Kernel PrepareMaxPoolGradient(const Call& c) {
  return Dispatch(Floats{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [window = WindowOf(c)](Context& x) {
      MaxPoolGradient(window, x.in<T>(0), x.in<T>(1), x.out<T>());
    };
  });
}

Value* LowerPool(Builder& b, const Call& c, std::string_view op, Values inputs) {
  for (Value*& input : inputs) input = ToChannelsLast(b, c, input, 2);
  return FromChannelsLast(
      b, c, b(op, inputs, Sliding::OfNode(c, 2).ToAttrs(SpatialAttr(c, "ksize", 2))), 2);
}

constexpr Op kOps[] = {
    {.signature =
         "MaxPool(input: T) -> (output: T) {T: floats|signed|uint8|qint8|uint16 = float32, ksize: "
         "list(int) >= 4, strides: list(int) >= 4, padding: 'SAME'|'VALID'|'EXPLICIT', "
         "explicit_paddings: list(int) = [], data_format: 'NHWC'|'NCHW'|'NCHW_VECT_C' = 'NHWC'}",
     .summary = "The largest value under each position of a window.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return LowerPool(b, c, "_MaxPool", c.inputs);
     }},
    {.signature = "AvgPool(value: T) -> (output: T) {ksize: list(int) >= 4, strides: list(int) >= "
                  "4, padding: 'SAME'|'VALID', data_format: 'NHWC'|'NCHW' = 'NHWC', T: floats}",
     .summary = "The mean under each position of a window, not counting padding.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return LowerPool(b, c, "_AvgPool", c.inputs);
     }},
    {.signature =
         "MaxPoolGrad(orig_input: T, orig_output: T, grad: T) -> (output: T) {ksize: list(int) >= "
         "4, strides: list(int) >= 4, padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: "
         "list(int) = [], data_format: 'NHWC'|'NCHW' = 'NHWC', T: reals = float32}",
     .summary = "The gradient of MaxPool.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return LowerPool(b, c, "_MaxPoolGradient", {c.inputs[0], c.inputs[2]});
     }},
    {.signature =
         "_MaxPool(input: T) -> (output: T) {strides: list(int), dilations: list(int), same: bool, "
         "pads: list(int), size: list(int)}",
     .summary = "MaxPool of any rank, channels last.",
     .shape = [](Call& c) { c.out() = PooledShape(c); },
     .prepare = PreparePool<Pooling::kMax>,
     .traits = kAnyRank},
    {.signature =
         "_AvgPool(input: T) -> (output: T) {strides: list(int), dilations: list(int), same: bool, "
         "pads: list(int), size: list(int)}",
     .summary = "AvgPool of any rank, channels last.",
     .shape = [](Call& c) { c.out() = PooledShape(c); },
     .prepare = PreparePool<Pooling::kAverage>,
     .traits = kAnyRank},
    {.signature = "_MaxPoolGradient(input: T, gradient: T) -> (output: T) {strides: list(int), "
                  "dilations: list(int), same: bool, pads: list(int), size: list(int)}",
     .summary = "The gradient of _MaxPool.",
     .shape =
         [](Call& c) {
           Unify(PooledShape(c), c.shape(1));
           SameShape(c);
         },
     .prepare = PrepareMaxPoolGradient},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
