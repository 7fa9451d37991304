// The gradients of a convolution. The one for its input is also the transposed convolution.
#include "kernels/filter_gradient.h"
#include "ops/family.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

Shape ChannelsLast(const Call& c, const Shape& s) {
  return IsChannelsFirst(c) ? Shape{s[0], s[2], s[3], s[1]} : s;
}

// The last input must have the shape that the convolution of `input` by `filter` gives.
void CheckGradient(const Call& c, const Shape& input, const Shape& filter) {
  const Shape image = ChannelsLast(c, input);
  if (image[3] >= 0 && filter[2] >= 0 && image[3] != filter[2]) {
    Fail(filter[2] > 0 && image[3] % filter[2] == 0 ? Code::kUnimplemented : Code::kInvalidArgument,
         "expected the channels of the input {} to match the filter {}; Runnel has no gradients "
         "for groups",
         input, filter);
  }
  const Shape expected =
      Sliding::OfNode(c, 2).OutputPixels(image, filter.sizes()).Append(filter[3]);
  Require(expected.CompatibleWith(ChannelsLast(c, c.ShapeOfRank(2, 4))),
          "expected out_backprop to have the shape {}, got {}", expected, c.shape(2));
}

void InputGradientShape(Call& c) {
  const Shape filter = c.ShapeOfRank(1, 4);
  Shape sizes = c.ValueAsShape(0);
  if (sizes.rank() == 2) {
    sizes =
        sizes.Inserting(0, c.ShapeOfRank(2, 4)[0]).Inserting(IsChannelsFirst(c) ? 1 : 3, filter[2]);
  }
  c.out() = Unify(sizes, Shape::OfRank(4));
  CheckGradient(c, c.out(), filter);
}

// The filter with zeros between its taps in place of a dilation, and after them up to `length`.
Value* Spread(Builder& b, Value* filter, int axis, int64_t dilation, int64_t length) {
  const auto pad = [&](Value* x, int along, int64_t after) {
    Ints pads(2L * x->shape.rank());
    pads[2L * along + 1] = after;
    return b("Pad", {x, b.Reshape(b.Vector(pads), {x->shape.rank(), 2})});
  };
  Shape shape = filter->shape;
  filter = pad(b.Reshape(filter, shape.Inserting(axis + 1, 1)), axis + 1, dilation - 1);
  const int64_t extent = (shape[axis] - 1) * dilation + 1;
  shape[axis] *= dilation;
  return pad(b.Narrow(b.Reshape(filter, shape), axis, 0, extent), axis, length - extent);
}

// Of the padded input, positions that differ by the stride meet the same taps. So one convolution
// of stride 1, with the taps reversed and a set of channels for each phase, gives all of them.
Lowered ExpandInputGradient(Builder& b, const Call& c) {
  const Shape image = ChannelsLast(c, c.out());
  if (c.shape(2).count() == 0)
    return b("Fill", {b.Vector(c.out().ToInts()), b.Scalar(c.inputs[1], 0)});
  const Window w = Sliding::OfNode(c, 2).Over(image, c.shape(1).sizes());
  Value* filter = c.inputs[1];
  Value* gradient = ToChannelsLast(b, c, c.inputs[2], 2);
  Sliding sliding = {.strides = {1, 1}};
  Ints taps;
  for (int axis = 0; const WindowAxis& a : {w.y, w.x}) {
    const int64_t reach = CeilDiv((a.size - 1) * a.dilation + 1, a.stride);
    if (a.stride > 1) filter = Spread(b, filter, axis, a.dilation, reach * a.stride);
    taps.push_back(a.stride > 1 ? reach : a.size);
    sliding.dilations.push_back(a.stride > 1 ? 1 : a.dilation);
    // Only the blocks of phases that overlap the unpadded input are computed.
    const int64_t before = reach - 1 - a.before / a.stride;
    const int64_t after = CeilDiv(a.before + a.input, a.stride) - a.output;
    const int64_t cut_before = std::max<int64_t>(0, -before);
    gradient = b.Narrow(gradient, ++axis, cut_before,
                        std::max<int64_t>(0, a.output - cut_before + std::min<int64_t>(0, after)));
    sliding.pads.insert(sliding.pads.end(),
                        {std::max<int64_t>(0, before), std::max<int64_t>(0, after)});
  }
  const int64_t channels = image[3];
  const int64_t depth = c.shape(1)[3];
  StridedView view =
      StridedView::Dense({taps[0], w.y.stride, taps[1], w.x.stride, channels, depth});
  view.Narrow(0, taps[0] - 1, taps[0], -1);
  view.Narrow(2, taps[1] - 1, taps[1], -1);
  filter = b.Reshape(b.View(filter, view.Permuted(Ints{0, 2, 5, 1, 3, 4})),
                     {taps[0], taps[1], depth, w.y.stride * w.x.stride * channels});
  Value* blocks = b("_Conv", {gradient, filter}, sliding.ToAttrs());
  const Shape s = blocks->shape;
  Value* x = b.Transpose(b.Reshape(blocks, {s[0], s[1], s[2], w.y.stride, w.x.stride, channels}),
                         {0, 1, 3, 2, 4, 5});
  x = b.Reshape(x, {s[0], s[1] * w.y.stride, s[2] * w.x.stride, channels});
  x = b.Narrow(b.Narrow(x, 1, w.y.before % w.y.stride, image[1]), 2, w.x.before % w.x.stride,
               image[2]);
  return FromChannelsLast(b, c, x, 2);
}

Lowered ExpandFilterGradient(Builder& b, const Call& c) {
  if (c.shape(2).count() == 0) return b("Fill", {c.inputs[1], b.Scalar(c.inputs[0], 0)});
  return b("_FilterGradient",
           {ToChannelsLast(b, c, c.inputs[0], 2), ToChannelsLast(b, c, c.inputs[2], 2)},
           Sliding::OfNode(c, 2).ToAttrs(c.out().ToInts()));
}

Kernel PrepareFilterGradient(const Call& c) {
  return Dispatch(Floats{}, c.dtype(0), [&]<class T>() -> Kernel {
    const FilterGradient<T> gradient(Sliding::OfCore(c).Over(c.shape(0), c.out().sizes()),
                                     c.out().back());
    return
        [gradient](Context& x) { gradient.Run(x.in<T>(0), x.in<T>(1), x.out<T>(), x.scratch()); };
  });
}

constexpr Op kOps[] = {
    {.signature = "Conv2DBackpropInput(input_sizes: int32, filter: T, out_backprop: T) -> (output: "
                  "T) {T: floats|int32, strides: list(int), use_cudnn_on_gpu: bool = true, "
                  "padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], "
                  "data_format: 'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "The gradient of Conv2D's input; also the transposed convolution.",
     .shape = InputGradientShape,
     .expand = ExpandInputGradient,
     .traits = kAnyRank},
    {.signature = "Conv2DBackpropFilter(input: T, filter_sizes: int32, out_backprop: T) -> "
                  "(output: T) {T: floats, strides: list(int), use_cudnn_on_gpu: bool = true, "
                  "padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], "
                  "data_format: 'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "The gradient of Conv2D's filter.",
     .shape =
         [](Call& c) {
           c.out() = Unify(c.ValueAsShape(1), Shape::OfRank(4));
           CheckGradient(c, c.ShapeOfRank(0, 4), c.out());
         },
     .expand = ExpandFilterGradient,
     .traits = kAnyRank},
    {.signature = "_FilterGradient(input: T, gradient: T) -> (output: T) {strides: list(int), "
                  "dilations: list(int), "
                  "same: bool, pads: list(int), size: list(int)}",
     .summary = "The gradient of _Conv's filter, which has the shape `size`.",
     .shape = [](Call& c) { c.out() = c.IntList("size"); },
     .prepare = PrepareFilterGradient},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
