// Convolutions. Every spelling becomes "_Conv".
#include "kernels/convolution.h"

#include "ops/family.h"
#include "ops/fused_epilogue.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

void ConvShape(Call& c) {
  const Sliding sliding = Sliding::OfCore(c);
  const int rank = sliding.rank();
  const Shape input = c.ShapeOfRank(0, rank + 2);
  const Shape filter = c.ShapeOfRank(1, rank + 2);
  if (input.back() >= 0 && filter.known()) {
    const int64_t depth = filter[rank];
    Require(depth > 0 && input.back() > 0 && input.back() % depth == 0 &&
                filter.back() % (input.back() / depth) == 0,
            "expected the channels of the input {} to fit the filter {}", input, filter);
  }
  c.out() = sliding.OutputPixels(input, filter.sizes()).Append(filter.back());
}

template <class T>
Tensor Pack(const Convolution<T>& convolution, const Tensor& filter) {
  Tensor packed(kDTypeOf<T>, {convolution.PackedSize()});
  convolution.Pack(filter.data<T>(), packed.data<T>());
  return packed;
}

template <class T>
Kernel ConvKernel(const Call& c) {
  const Shape& filter = c.shape(1);
  const Window window = Sliding::OfCore(c).Over(c.shape(0), filter.sizes());
  const int64_t outputs = filter.back();
  const int64_t groups = window.channels / filter.end()[-2];
  const std::shared_ptr<const Convolution<T>> fastest =
      Convolution<T>::Choose(window, outputs, groups);
  std::shared_ptr<const Tensor> packed;
  if (const Tensor* weights = c.constant(1)) {
    packed = c.environment->weights.Get(*weights, fastest->Layout(),
                                        [&] { return Pack(*fastest, *weights); });
  }
  return [=, bound = BoundEpilogue(c)](Context& x) {
    bound.With<T>(x, [&](const Epilogue<T>& epilogue) {
      const auto run = [&](const Convolution<T>& way, const Tensor* ready) {
        const Tensor fresh = ready ? Tensor() : Pack(way, x.in(1));
        return way.Run(x.in<T>(0), (ready ? *ready : fresh).template data<T>(), x.out<T>(),
                       epilogue, x.scratch());
      };
      if (!run(*fastest, packed.get()))
        run(*Convolution<T>::Plain(window, outputs, groups), nullptr);
    });
  };
}

Value* Convolve(Builder& b, const Call& c, Value* filter, int rank) {
  Value* input = ToChannelsLast(b, c, c.inputs[0], rank);
  return FromChannelsLast(b, c, b("_Conv", {input, filter}, Sliding::OfNode(c, rank).ToAttrs()),
                          rank);
}

// A depthwise convolution is one with a group for each channel.
Lowered LowerDepthwise(Builder& b, const Call& c) {
  const Shape input = c.ShapeOfRank(0, 4);
  Unify({input[IsChannelsFirst(c) ? 1 : 3]}, {c.ShapeOfRank(1, 4)[2]});
  Value* size = b("Slice", {b("Shape", {c.inputs[1]}, {{"out_type", DType::kInt64}}), b.Vector({0}),
                            b.Vector({2})});
  return Convolve(b, c, b("Reshape", {c.inputs[1], b.Concat({size, b.Vector({1, -1})}, 0)}), 2);
}

Lowered LowerBiasAdd(Builder& b, const Call& c) {
  if (c.shape(0).has_rank() && !IsChannelsFirst(c) && c.shape(0).back() >= 0 && c.shape(1).known())
    return b("AddV2", c.inputs);
  return {};
}

int ChannelAxis(const Call& c) {
  return IsChannelsFirst(c) ? 1 : c.ShapeOfLeastRank(0, 2).rank() - 1;
}

void BiasAddShape(Call& c) {
  c.out() = c.ShapeOfLeastRank(0, 2);
  Require(c.ShapeOfRank(1, 1).CompatibleWith({c.out()[ChannelAxis(c)]}),
          "expected a bias for each channel of the shape {}, got the shape {}", c.out(),
          c.shape(1));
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
    {.signature = "Conv2D(input: T, filter: T) -> (output: T) {T: floats|int32, strides: "
                  "list(int), use_cudnn_on_gpu: bool = true, padding: 'SAME'|'VALID'|'EXPLICIT', "
                  "explicit_paddings: list(int) = [], data_format: 'NHWC'|'NCHW' = 'NHWC', "
                  "dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "Slides filters of shape [height, width, in / groups, out] over images.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return Convolve(b, c, c.inputs[1], 2); }},
    {.signature = "Conv3D(input: T, filter: T) -> (output: T) {T: floats, strides: list(int) >= 5, "
                  "padding: 'SAME'|'VALID', data_format: 'NDHWC'|'NCDHW' = 'NDHWC', dilations: "
                  "list(int) = [1, 1, 1, 1, 1]}",
     .summary = "Slides filters of shape [depth, height, width, in, out] over volumes.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return Convolve(b, c, c.inputs[1], 3); }},
    {.signature = "DepthwiseConv2dNative(input: T, filter: T) -> (output: T) {T: floats, strides: "
                  "list(int), padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = "
                  "[], data_format: 'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "Convolves each channel of images with its own filters.",
     .lower = LowerDepthwise},
    {.signature =
         "_Conv(input: T, filter: T) -> (output: T) {strides: list(int), dilations: list(int), "
         "same: bool, pads: list(int)}",
     .summary = "A convolution of any rank and number of groups, channels last, with an epilogue.",
     .shape = ConvShape,
     .prepare =
         [](const Call& c) {
           return Dispatch(Floats{}, c.dtype(0), [&]<class T> { return ConvKernel<T>(c); });
         },
     .traits = kAnyRank | kTakesEpilogue},
    {.signature = "BiasAdd(value: T, bias: T) -> (output: T) {T: numbers, data_format: "
                  "'NHWC'|'NCHW' = 'NHWC'}",
     .summary = "Adds a value to each channel.",
     .shape = BiasAddShape,
     .lower = LowerBiasAdd,
     .expand = ExpandBiasAdd},
    {.signature = "BiasAddGrad(out_backprop: T) -> (output: T) {T: numbers, data_format: "
                  "'NHWC'|'NCHW' = 'NHWC'}",
     .summary = "The gradient of BiasAdd's bias: the sum within each channel.",
     .shape = [](Call& c) { c.out() = {c.ShapeOfLeastRank(0, 2)[ChannelAxis(c)]}; },
     .expand = ExpandBiasAddGrad},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
