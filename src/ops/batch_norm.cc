// Batch normalization and its gradients, as the arithmetic that they stand for.
#include "ops/family.h"
#include "ops/sliding.h"
#include "ops/term_axes.h"

namespace runnel {
namespace {

// A node's images as float32, channels last, and their statistics.
class Channels {
 public:
  Channels(Builder& b, const Call& c)
      : b_(b),
        c_(c),
        rank_(SpatialRank(c)),
        axes_(b, b.Vector(rank_ == 2 ? Ints{0, 1, 2} : Ints{0, 1, 2, 3})) {}

  Term Enter(Value* x) const {
    return Term(b_, ToChannelsLast(b_, c_, x, rank_)).As(DType::kFloat);
  }
  Value* Leave(Term x) const { return FromChannelsLast(b_, c_, x.As(c_.dtype(0)), rank_); }
  Term Sum(Term x) const { return x("Sum", axes_); }
  Term Mean(Term x) const { return x("Mean", axes_); }
  Term Count(Term x) const { return x("Shape")("Gather", axes_)("Prod", 0).As(DType::kFloat); }
  Term InverseDeviation(Term variance) const { return (variance + c_.Float("epsilon"))("Rsqrt"); }

  // What is left of a gradient of `normal` once the batch's own statistics have moved with it.
  Term Project(Term gradient, Term normal) const {
    if (!c_.Bool("is_training")) return gradient;
    const Term count = Count(gradient);
    return gradient - Sum(gradient) / count - normal * (Sum(gradient * normal) / count);
  }

 private:
  Builder& b_;
  const Call& c_;
  int rank_;
  Term axes_;
};

// Unifies the inputs in [first, last) as vectors with an entry for each channel of `images`.
Shape PerChannel(const Call& c, const Shape& images, int first, int last) {
  Shape channels = {ChannelsLast(c, images).back()};
  for (int i = first; i < last; ++i) channels = Unify(channels, c.ShapeOfRank(i, 1));
  return channels;
}

void BatchNormShape(Call& c) {
  const bool reads_running = !c.Bool("is_training") || c.Float("exponential_avg_factor") != 1;
  const Shape images = c.ShapeOfRank(0, SpatialRank(c) + 2);
  const Shape channels = PerChannel(c, images, 1, reads_running ? 5 : 3);
  c.out(0) =
      InNodeFormat(c, ChannelsLast(c, images).Slice(0, images.rank() - 1).Append(channels[0]));
  for (int i = 1; i < std::ssize(c.outputs); ++i) c.out(i) = i < 5 ? channels : Shape();
}

Lowered LowerBatchNorm(Builder& b, const Call& c) {
  const Channels channels(b, c);
  auto [images, scale, offset, mean, variance] = Terms<5>(b, c.inputs);
  const Term x = channels.Enter(images);
  Values running = {mean, variance};
  if (c.Bool("is_training")) {
    mean = channels.Mean(x);
    variance = channels.Mean(x("SquaredDifference", mean));
    const Term count = channels.Count(x);
    const Term unbiased = variance * (count / (count - 1)("Maximum", 1));
    const double factor = c.Float("exponential_avg_factor");
    const auto blend = [&](Value* old, Term fresh) {
      return factor == 1 ? fresh : Term(b, old) * (1 - factor) + fresh * factor;
    };
    running = {blend(running[0], mean), blend(running[1], unbiased)};
  }
  const Term y = (x - mean) * (channels.InverseDeviation(variance) * scale) + offset;
  Values outputs = {channels.Leave(y), running[0], running[1], mean, variance};
  outputs.resize(c.outputs.size(), x.Like(0));
  return outputs;
}

Values BatchNormGradient(Builder& b, const Call& c, const Values& g) {
  const Values statistics = c.Bool("is_training") ? c.outputs : c.inputs;
  Values result = b.Emit(
      "FusedBatchNormGradV3",
      {g[0], c.inputs[0], c.inputs[1], statistics[3], statistics[4], statistics[4]}, c.attrs);
  return {result[0], result[1], result[2], nullptr, nullptr};
}

void GradShape(Call& c) {
  c.out(0) = Unify(c.ShapeOfRank(0, SpatialRank(c) + 2), c.shape(1));
  c.out(1) = c.out(2) = PerChannel(c, c.out(0), 2, 5);
  c.out(3) = c.out(4) = {0};
}

Lowered ExpandGrad(Builder& b, const Call& c) {
  const Channels channels(b, c);
  const auto [backprop, x, scale, mean, variance] = Terms<5>(b, c.inputs);
  const Term dy = channels.Enter(backprop);
  const Term inverse = channels.InverseDeviation(variance);
  const Term normal = (channels.Enter(x) - mean) * inverse;
  Value* nothing = b.Constant(Tensor(DType::kFloat, {0}));
  return Values{channels.Leave(channels.Project(dy, normal) * (inverse * scale)),
                channels.Sum(dy * normal), channels.Sum(dy), nothing, nothing};
}

// When training, the statistics count as functions of x, and get no gradients of their own.
Values GradGradient(Builder& b, const Call& c, const Values& g) {
  const Channels channels(b, c);
  const auto [backprop, images, scale, mean, variance] = Terms<5>(b, c.inputs);
  const auto [of_images, of_scale, of_offset] = Terms<3>(b, g);
  const Term dy = channels.Enter(backprop);
  const Term x = channels.Enter(images);
  const bool training = c.Bool("is_training");
  const Term centered = x - (training ? channels.Mean(x) : mean);
  const Term inverse =
      channels.InverseDeviation(training ? channels.Mean(centered * centered) : variance);
  const Term normal = centered * inverse;
  const Term gain = inverse * scale;
  const Term u = channels.Enter(of_images);
  const Term projected = channels.Project(dy, normal);
  Term for_normal = dy * of_scale;
  if (training) {
    for_normal =
        for_normal - (u * channels.Mean(dy * normal) + dy * channels.Mean(u * normal)) * gain;
  }
  Term for_x = channels.Project(for_normal, normal);
  if (training) for_x = for_x - normal * (gain * channels.Mean(u * projected));
  Values result = {
      channels.Leave(channels.Project(u, normal) * gain + normal * of_scale + of_offset),
      channels.Leave(for_x * inverse), channels.Sum(u * projected) * inverse};
  result.resize(c.arity());
  return result;
}

Lowered LowerGlobalNorm(Builder& b, const Call& c) {
  const auto [x, mean, variance, offset, scale] = Terms<5>(b, c.inputs);
  const Term inverse = (variance + c.Float("variance_epsilon"))("Rsqrt");
  return {(x - mean) * (c.Bool("scale_after_normalization") ? inverse * scale : inverse) + offset};
}

constexpr Op kOps[] = {
    {.signature = "FusedBatchNorm(x: T, scale: T, offset: T, mean: T, variance: T) -> (y: T, "
                  "batch_mean: T, batch_variance: T, reserve_space_1: T, reserve_space_2: T) {T: "
                  "float32, epsilon: float = 1e-04, exponential_avg_factor: float = 1, "
                  "data_format: 'NHWC'|'NCHW' = 'NHWC', is_training: bool = true}",
     .summary = "An older FusedBatchNormV3, with one dtype throughout and one output fewer.",
     .shape = BatchNormShape,
     .lower = LowerBatchNorm,
     .gradient = BatchNormGradient,
     .traits = kAnyRank},
    {.signature =
         "FusedBatchNormV2(x: T, scale: U, offset: U, mean: U, variance: U) -> (y: T, batch_mean: "
         "U, batch_variance: U, reserve_space_1: U, reserve_space_2: U) {T: "
         "float32|bfloat16|float16, U: float32, epsilon: float = 1e-04, exponential_avg_factor: "
         "float = 1, data_format: 'NHWC'|'NCHW' = 'NHWC', is_training: bool = true}",
     .summary = "An older FusedBatchNormV3, with one output fewer.",
     .shape = BatchNormShape,
     .lower = LowerBatchNorm,
     .gradient = BatchNormGradient,
     .traits = kAnyRank},
    {.signature = "FusedBatchNormV3(x: T, scale: U, offset: U, mean: U, variance: U) -> (y: T, "
                  "batch_mean: U, batch_variance: U, reserve_space_1: U, reserve_space_2: U, "
                  "reserve_space_3: U) {T: float32|bfloat16|float16, U: float32|bfloat16, epsilon: "
                  "float = 1e-04, exponential_avg_factor: float = 1, data_format: "
                  "'NHWC'|'NCHW'|'NDHWC'|'NCDHW' = 'NHWC', is_training: bool = true}",
     .summary = "Batch normalization of each channel: by the batch's statistics if `is_training`, "
                "and else by `mean` and `variance`.",
     .shape = BatchNormShape,
     .lower = LowerBatchNorm,
     .gradient = BatchNormGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "FusedBatchNormGrad(y_backprop: T, x: T, scale: T, reserve_space_1: T, "
                  "reserve_space_2: T) -> (x_backprop: T, scale_backprop: T, offset_backprop: T, "
                  "reserve_space_3: T, reserve_space_4: T) {T: float32, epsilon: float = 1e-04, "
                  "data_format: 'NHWC'|'NCHW' = 'NHWC', is_training: bool = true}",
     .summary = "An older FusedBatchNormGradV3, with one dtype throughout and one input fewer.",
     .shape = GradShape,
     .expand = ExpandGrad,
     .gradient = GradGradient,
     .traits = kAnyRank},
    {.signature =
         "FusedBatchNormGradV2(y_backprop: T, x: T, scale: float32, reserve_space_1: U, "
         "reserve_space_2: U) -> (x_backprop: T, scale_backprop: U, offset_backprop: U, "
         "reserve_space_3: U, reserve_space_4: U) {T: float32|bfloat16|float16, U: float32, "
         "epsilon: float = 1e-04, data_format: 'NHWC'|'NCHW' = 'NHWC', is_training: bool = true}",
     .summary = "An older FusedBatchNormGradV3, with one input fewer.",
     .shape = GradShape,
     .expand = ExpandGrad,
     .gradient = GradGradient,
     .traits = kAnyRank},
    {.signature = "FusedBatchNormGradV3(y_backprop: T, x: T, scale: float32, reserve_space_1: U, "
                  "reserve_space_2: U, reserve_space_3: U) -> (x_backprop: T, scale_backprop: U, "
                  "offset_backprop: U, reserve_space_4: U, reserve_space_5: U) {T: "
                  "float32|bfloat16|float16, U: float32, epsilon: float = 1e-04, data_format: "
                  "'NHWC'|'NCHW'|'NDHWC'|'NCDHW' = 'NHWC', is_training: bool = true}",
     .summary = "The gradients of FusedBatchNormV3, given the mean and variance that it used.",
     .shape = GradShape,
     .expand = ExpandGrad,
     .gradient = GradGradient,
     .traits = kAnyRank},
    {.signature =
         "BatchNormWithGlobalNormalization(t: T, m: T, v: T, beta: T, gamma: T) -> (result: T) {T: "
         "numbers, variance_epsilon: float, scale_after_normalization: bool}",
     .summary = "The oldest form of batch normalization, by given statistics.",
     .shape =
         [](Call& c) {
           c.out() = c.ShapeOfRank(0, 4);
           c.out()[3] = PerChannel(c, c.out(), 1, 5)[0];
         },
     .lower = LowerGlobalNorm,
     .traits = kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
