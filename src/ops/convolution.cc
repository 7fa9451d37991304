// Convolutions. Every spelling becomes "_Conv".
#include "ops/convolution.h"

#include "kernels/convolution.h"

#include "core/weight_memory.h"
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
  CheckGroups(input, filter);
  c.out() = sliding.OutputPixels(input, filter.sizes()).Append(filter.back());
}

template <class T>
Tensor Pack(const Convolution<T>& convolution, const Tensor& filter, bool kept = false) {
  const int64_t size = convolution.PackedSize();
  Tensor packed = kept ? AllocateWeights(kDTypeOf<T>, size) : Tensor(kDTypeOf<T>, {size});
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
  std::shared_ptr<const PackedFilter<T>> ready;
  if (const Tensor* weights = c.constant(1)) {
    packed = c.environment->weights.Get(*weights, fastest->Layout(),
                                        [&] { return Pack(*fastest, *weights, true); });
    ready = std::make_shared<PackedFilter<T>>(*packed);
  }
  return [=, bound = BoundEpilogue(c), owner = std::move(packed)](Context& x) {
    bound.With<T>(x, [&](const Epilogue<T>& epilogue) {
      const auto run = [&](const Convolution<T>& way, const PackedFilter<T>& with) {
        return way.Run(x.in<T>(0), with, x.out<T>(), epilogue, x.scratch());
      };
      const auto pack_and_run = [&](const Convolution<T>& way) {
        return run(way, PackedFilter<T>(Pack(way, x.in(1))));
      };
      if (!(ready ? run(*fastest, *ready) : pack_and_run(*fastest)))
        pack_and_run(*Convolution<T>::Plain(window, outputs, groups));
    });
  };
}

// Brings a convolution into a form that has a fast kernel.
Lowered LowerConv(Builder& b, const Call& c) {
  if (!IsFloating(c.dtype(0))) {
    // Sums of integers are exact in double up to 2^53, and then wrap around on their way back.
    Value* sums =
        b("_Conv", {b.Cast(c.inputs[0], DType::kDouble), b.Cast(c.inputs[1], DType::kDouble)},
          c.attrs);
    return b.Cast(b.Cast(sums, DType::kInt64), c.dtype(0));
  }
  if (!c.IsStatic() || c.shape(1).end()[-2] != 1) return {};
  const int64_t channels = c.shape(0).back();
  if (channels == 1 || c.out().back() <= channels) return {};
  Values inputs = c.inputs;
  inputs[0] = RepeatChannels(b, inputs[0], c.out().back() / channels);
  return b.Emit("_Conv", inputs, c.attrs, c.payload);
}

Value* Convolve(Builder& b, const Call& c, Value* filter, int rank) {
  Value* input = ToChannelsLast(b, c, c.inputs[0], rank);
  return FromChannelsLast(b, c, b("_Conv", {input, filter}, Sliding::OfNode(c, rank).ToAttrs()),
                          rank);
}

void DepthwiseShape(Call& c) {
  const Shape input = ChannelsLast(c, c.ShapeOfRank(0, 4));
  const Shape filter = c.ShapeOfRank(1, 4);
  const int64_t outputs = MultiplyDims(Unify({input[3]}, {filter[2]})[0], filter[3]);
  c.out() =
      InNodeFormat(c, Sliding::OfNode(c, 2).OutputPixels(input, filter.sizes()).Append(outputs));
}

// A depthwise convolution is one with a group for each channel.
Lowered LowerDepthwise(Builder& b, const Call& c) {
  Value* size = b("Slice", {b("Shape", {c.inputs[1]}, {{"out_type", DType::kInt64}}), b.Vector({0}),
                            b.Vector({2})});
  Value* channels = b.Vector({1, ChannelsLast(c, c.out()).back()});
  return Convolve(b, c, b("Reshape", {c.inputs[1], b.Concat({size, channels}, 0)}), 2);
}

constexpr Op kOps[] = {
    {.signature = "Conv2D(input: T, filter: T) -> (output: T) {T: floats|int32, strides: "
                  "list(int), use_cudnn_on_gpu: bool = true, padding: 'SAME'|'VALID'|'EXPLICIT', "
                  "explicit_paddings: list(int) = [], data_format: 'NHWC'|'NCHW' = 'NHWC', "
                  "dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "A 2-D convolution: slides a filter of shape [height, width, in / groups, out] "
                "over images.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return Convolve(b, c, c.inputs[1], 2); },
     .gradient = ConvolutionGradient,
     .traits = kWidensHalves},
    {.signature = "Conv3D(input: T, filter: T) -> (output: T) {T: floats, strides: list(int) >= 5, "
                  "padding: 'SAME'|'VALID', data_format: 'NDHWC'|'NCDHW' = 'NDHWC', dilations: "
                  "list(int) = [1, 1, 1, 1, 1]}",
     .summary = "A 3-D convolution: slides a filter of shape [depth, height, width, in, out] over "
                "volumes.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return Convolve(b, c, c.inputs[1], 3); },
     .gradient = ConvolutionGradient,
     .traits = kWidensHalves},
    {.signature = "DepthwiseConv2dNative(input: T, filter: T) -> (output: T) {T: floats, strides: "
                  "list(int), padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = "
                  "[], data_format: 'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1, 1, 1, 1]}",
     .summary = "A depthwise convolution: each channel has its own filters, in the shape [height, "
                "width, in, multiplier].",
     .shape = DepthwiseShape,
     .lower = LowerDepthwise,
     .gradient = ConvolutionGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature =
         "_Conv(input: T, filter: T) -> (output: T) {strides: list(int), dilations: list(int), "
         "same: bool, pads: list(int)}",
     .summary = "A convolution of any rank and number of groups, channels last, with an epilogue.",
     .shape = ConvShape,
     .lower = LowerConv,
     .prepare =
         [](const Call& c) {
           return Dispatch(Floats{}, c.dtype(0), [&]<class T> { return ConvKernel<T>(c); });
         },
     .traits = kAnyRank | kTakesEpilogue},
};
const OpFamily kFamily(kOps);

}  // namespace

bool IsDepthwise(const Call& c) { return c.op->name().starts_with("Depthwise"); }

void CheckGroups(const Shape& input, const Shape& filter) {
  const int64_t depth = filter.end()[-2];
  if (input.back() < 0 || depth < 0 || filter.back() < 0) return;
  Require(depth > 0 && input.back() > 0 && input.back() % depth == 0 &&
              filter.back() % (input.back() / depth) == 0,
          "expected the channels of the input {} to fit the filter {}", input, filter);
}

Value* RepeatChannels(Builder& b, Value* x, int64_t times) {
  Shape shape = x->shape;
  StridedView view = StridedView::Dense(shape);
  view.dims.push_back(times);
  view.strides.push_back(0);
  shape[shape.rank() - 1] *= times;
  return b.Reshape(b.View(x, std::move(view)), shape);
}

}  // namespace runnel
