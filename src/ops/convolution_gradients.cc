// The gradients of a convolution. The one for its input is also the transposed convolution.
#include "kernels/depthwise_gradient.h"
#include "kernels/filter_gradient.h"
#include "ops/convolution.h"
#include "ops/family.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

// The shape that _Conv's filter would have.
Shape GroupedFilter(const Call& c, const Shape& filter) {
  if (!IsDepthwise(c)) return filter;
  return {filter[0], filter[1], 1, MultiplyDims(filter[2], filter[3])};
}

// The last input must have the shape that the convolution of `input` by `given` gives.
void CheckGradient(const Call& c, const Shape& input, const Shape& given) {
  const int rank = SpatialRank(c);
  const Shape image = ChannelsLast(c, input);
  const Shape filter = GroupedFilter(c, given);
  if (IsDepthwise(c)) Unify({image.back()}, {given[2]});
  CheckGroups(image, filter);
  const Shape expected =
      Sliding::OfNode(c, rank).OutputPixels(image, filter.sizes()).Append(filter.back());
  Require(expected.CompatibleWith(ChannelsLast(c, c.ShapeOfRank(2, rank + 2))),
          "expected out_backprop to have the shape {}, channels last, got {}", expected,
          c.shape(2));
}

void InputGradientShape(Call& c) {
  const int rank = SpatialRank(c) + 2;
  const Shape filter = c.ShapeOfRank(1, rank);
  Shape sizes = c.ValueAsShape(0);
  if (sizes.rank() == 2 && c.Is("Conv2DBackpropInput"))
    sizes = InNodeFormat(c, {c.ShapeOfRank(2, rank)[0], sizes[0], sizes[1], filter[2]});
  Shape image = ChannelsLast(c, Unify(sizes, Shape::OfRank(rank)));
  image[0] = Unify({image[0]}, {c.ShapeOfRank(2, rank)[0]})[0];
  c.out() = InNodeFormat(c, image);
  CheckGradient(c, c.out(), filter);
}

void FilterGradientShape(Call& c) {
  const int rank = SpatialRank(c) + 2;
  c.out() = Unify(c.ValueAsShape(1), Shape::OfRank(rank));
  CheckGradient(c, c.ShapeOfRank(0, rank), c.out());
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

// Of the padded input, positions that differ by the stride meet the same taps. So a convolution of
// stride 1, with the taps reversed and a set of channels for each phase, gives all of them.
Value* Deconvolve(Builder& b, Value* gradient, Value* filter, const Sliding& forward,
                  const Shape& image) {
  const int rank = forward.rank();
  const Shape given = filter->shape;
  const int64_t groups = image.back() / given[rank];
  const int64_t depth = given.back() / groups;
  Sliding sliding = {.strides = Ints(rank, 1)};
  Shape taps;
  Shape strides;
  Shape split;  // Each axis of the filter as taps and phases.
  Ints skipped;
  for (int axis = 0; axis < rank; ++axis) {
    WindowAxis a = forward.Axis(axis, image[axis + 1], given[axis]);
    const int64_t extent = (a.size - 1) * a.dilation + 1;
    // A stride that is never taken may be of any size.
    if (a.output == 1) a.stride = std::min(a.stride, extent);
    strides.Append(a.stride);
    skipped.push_back(a.before % a.stride);
    const int64_t reach = CeilDiv(extent, a.stride);
    if (a.stride > 1) filter = Spread(b, filter, axis, a.dilation, reach * a.stride);
    taps.Append(a.stride > 1 ? reach : a.size);
    split.Append(taps.back()).Append(a.stride);
    sliding.dilations.push_back(a.stride > 1 ? 1 : a.dilation);
    // Only the blocks of phases that overlap the unpadded input are computed.
    const int64_t before = reach - 1 - a.before / a.stride;
    const int64_t after = CeilDiv(a.before + a.input, a.stride) - a.output;
    const int64_t cut_before = std::max<int64_t>(0, -before);
    gradient = b.Narrow(gradient, axis + 1, cut_before,
                        std::max<int64_t>(0, a.output - cut_before + std::min<int64_t>(0, after)));
    sliding.pads.insert(sliding.pads.end(),
                        {std::max<int64_t>(0, before), std::max<int64_t>(0, after)});
  }

  // From [tap, phase]..., in, group, out to taps..., out, phases..., group, in.
  StridedView view = StridedView::Dense(split.Append(given[rank]).Append(groups).Append(depth));
  Ints order(2L * rank + 3);
  for (int axis = 0; axis < rank; ++axis) {
    view.Narrow(2 * axis, taps[axis] - 1, taps[axis], -1);
    order[axis] = 2L * axis;
    order[rank + 1 + axis] = 2L * axis + 1;
  }
  order[rank] = 2L * rank + 2;
  order[2L * rank + 1] = 2L * rank + 1;
  order.back() = 2L * rank;
  const int64_t phases = strides.count();
  filter = b.Reshape(b.View(filter, view.Permuted(order)),
                     taps.Append(depth).Append(MultiplyDims(phases, image.back())));
  // A group's outputs must be neighbours, so with groups each phase is a convolution of its own.
  Values parts(groups > 1 ? phases : 1);
  const int64_t width = taps.back() / std::ssize(parts);
  for (int64_t i = 0; i < std::ssize(parts); ++i)
    parts[i] =
        b("_Conv", {gradient, b.Narrow(filter, rank + 1, i * width, width)}, sliding.ToAttrs());
  Value* x = parts.size() > 1 ? b.Concat(parts, rank + 1) : parts[0];

  Shape whole = x->shape;
  Ints interleaved = {0};
  for (int axis = 1; axis <= rank; ++axis) {
    interleaved.insert(interleaved.end(), {axis, rank + axis});
    whole[axis] *= strides[axis - 1];
  }
  interleaved.push_back(2L * rank + 1);
  whole[rank + 1] = image.back();
  x = b.Reshape(x, x->shape.Slice(0, rank + 1).Append(strides.sizes()).Append(image.back()));
  x = b.Reshape(b.Transpose(x, interleaved), whole);
  for (int axis = 0; axis < rank; ++axis) x = b.Narrow(x, axis + 1, skipped[axis], image[axis + 1]);
  return x;
}

Lowered ExpandInputGradient(Builder& b, const Call& c) {
  if (c.shape(2).count() == 0) return b.Constant(Tensor::Zeros(c.out_dtype(), c.out()));
  const int rank = SpatialRank(c);
  const Shape image = ChannelsLast(c, c.out());
  const Shape filter = GroupedFilter(c, c.shape(1));
  // With several filters for each channel, each has a copy of the channel, and the copies add up.
  const int64_t copies = filter[rank] == 1 && image.back() > 1 ? filter.back() / image.back() : 1;
  Shape copied = image;
  copied[rank + 1] *= copies;
  Value* x = Deconvolve(b, ToChannelsLast(b, c, c.inputs[2], rank), b.Reshape(c.inputs[1], filter),
                        Sliding::OfNode(c, rank), copied);
  if (copies > 1) x = b("Sum", {b.Reshape(x, Shape(image).Append(copies)), b.Int32(-1)});
  return FromChannelsLast(b, c, x, rank);
}

Lowered ExpandFilterGradient(Builder& b, const Call& c) {
  if (c.shape(2).count() == 0) return b.Constant(Tensor::Zeros(c.out_dtype(), c.out()));
  const int rank = SpatialRank(c);
  const Sliding sliding = Sliding::OfNode(c, rank);
  Value* input = ToChannelsLast(b, c, c.inputs[0], rank);
  Value* gradient = ToChannelsLast(b, c, c.inputs[2], rank);
  Shape filter = GroupedFilter(c, c.out());
  const int64_t depth = filter[rank];
  const int64_t groups = input->shape.back() / depth;
  const int64_t outputs = filter.back() / groups;
  if (depth == 1 && groups > 1) {
    return b.Reshape(b("_FilterGradient", {RepeatChannels(b, input, outputs), gradient},
                       sliding.ToAttrs(filter.ToInts())),
                     c.out());
  }
  filter[rank + 1] = outputs;
  Values parts;
  for (int64_t i = 0; i < groups; ++i) {
    parts.push_back(b("_FilterGradient",
                      {b.Narrow(input, rank + 1, i * depth, depth),
                       b.Narrow(gradient, rank + 1, i * outputs, outputs)},
                      sliding.ToAttrs(filter.ToInts())));
  }
  return groups > 1 ? b.Concat(parts, rank + 1) : parts[0];
}

Kernel PrepareFilterGradient(const Call& c) {
  const Window window = Sliding::OfCore(c).Over(c.shape(0), c.out().sizes());
  return Dispatch(Floats{}, c.dtype(0), [&]<class T>() -> Kernel {
    if (c.out().end()[-2] < window.channels) {
      return [window](Context& x) {
        DepthwiseFilterGradient(window, x.in<T>(0), x.in<T>(1), x.out<T>(), x.scratch());
      };
    }
    return [gradient = FilterGradient<T>(window, c.out().back())](Context& x) {
      gradient.Run(x.in<T>(0), x.in<T>(1), x.out<T>(), x.scratch());
    };
  });
}

constexpr uint32_t kTraits = kAnyRank | kWidensHalves;

constexpr Op kOps[] = {
    {.signature = "Conv2DBackpropInput(input_sizes: int32, filter: T, out_backprop: T) -> (output: "
                  "T) {T: floats|int32, strides: list(int), use_cudnn_on_gpu: bool = true, "
                  "padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], "
                  "data_format: 'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "The gradient of Conv2D's input; also the transposed convolution.",
     .shape = InputGradientShape,
     .expand = ExpandInputGradient,
     .gradient = ConvolutionGradient,
     .traits = kTraits},
    {.signature = "Conv3DBackpropInputV2(input_sizes: Tshape, filter: T, out_backprop: T) -> "
                  "(output: T) {T: floats, strides: list(int) >= 5, padding: 'SAME'|'VALID', "
                  "data_format: 'NDHWC'|'NCDHW' = 'NDHWC', dilations: list(int) = [1, 1, 1, 1, 1], "
                  "Tshape: indices = int32}",
     .summary = "The gradient of Conv3D's input; also the transposed convolution.",
     .shape = InputGradientShape,
     .expand = ExpandInputGradient,
     .gradient = ConvolutionGradient,
     .traits = kTraits},
    {.signature = "DepthwiseConv2dNativeBackpropInput(input_sizes: int32, filter: T, out_backprop: "
                  "T) -> (output: T) {T: floats, strides: list(int), padding: "
                  "'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], data_format: "
                  "'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "The gradient of DepthwiseConv2dNative's input.",
     .shape = InputGradientShape,
     .expand = ExpandInputGradient,
     .gradient = ConvolutionGradient,
     .traits = kTraits},
    {.signature = "Conv2DBackpropFilter(input: T, filter_sizes: int32, out_backprop: T) -> "
                  "(output: T) {T: floats, strides: list(int), use_cudnn_on_gpu: bool = true, "
                  "padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], "
                  "data_format: 'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "The gradient of Conv2D's filter.",
     .shape = FilterGradientShape,
     .expand = ExpandFilterGradient,
     .gradient = ConvolutionGradient,
     .traits = kTraits},
    {.signature = "Conv3DBackpropFilterV2(input: T, filter_sizes: int32, out_backprop: T) -> "
                  "(output: T) {T: floats, strides: list(int) >= 5, padding: 'SAME'|'VALID', "
                  "data_format: 'NDHWC'|'NCDHW' = 'NDHWC', dilations: list(int) = [1, 1, 1, 1, 1]}",
     .summary = "The gradient of Conv3D's filter.",
     .shape = FilterGradientShape,
     .expand = ExpandFilterGradient,
     .gradient = ConvolutionGradient,
     .traits = kTraits},
    {.signature = "DepthwiseConv2dNativeBackpropFilter(input: T, filter_sizes: int32, "
                  "out_backprop: T) -> (output: T) {T: floats, strides: list(int), padding: "
                  "'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], data_format: "
                  "'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "The gradient of DepthwiseConv2dNative's filter.",
     .shape = FilterGradientShape,
     .expand = ExpandFilterGradient,
     .gradient = ConvolutionGradient,
     .traits = kTraits},
    {.signature = "_FilterGradient(input: T, gradient: T) -> (output: T) {strides: list(int), "
                  "dilations: list(int), same: bool, pads: list(int), size: list(int)}",
     .summary = "The gradient of _Conv's filter of shape `size`: of one group, or one per channel.",
     .shape = [](Call& c) { c.out() = c.IntList("size"); },
     .prepare = PrepareFilterGradient},
};
const OpFamily kFamily(kOps);

}  // namespace

Values ConvolutionGradient(Builder& b, const Call& c, const Values& gradients) {
  const std::string_view name = c.op->name();
  const std::string forward(name.substr(0, name.find("Backprop")));
  const std::string version = SpatialRank(c) == 3 ? "V2" : "";
  Value* g = gradients[0];
  const auto for_input = [&](Value* input, Value* filter, Value* backprop) {
    return b(forward + "BackpropInput" + version, {b("Shape", {input}), filter, backprop}, c.attrs);
  };
  const auto for_filter = [&](Value* input, Value* filter, Value* backprop) {
    return b(forward + "BackpropFilter" + version, {input, b("Shape", {filter}), backprop},
             c.attrs);
  };
  const Values& in = c.inputs;
  if (name == forward) return {for_input(in[0], in[1], g), for_filter(in[0], in[1], g)};
  if (name.find("Input") != std::string_view::npos)
    return {nullptr, for_filter(g, in[1], in[2]), b(forward, {g, in[1]}, c.attrs)};
  return {for_input(in[0], g, in[2]), nullptr, b(forward, {in[0], g}, c.attrs)};
}

}  // namespace runnel
