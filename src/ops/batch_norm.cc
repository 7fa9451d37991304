// Batch normalization, as the arithmetic that it stands for.
#include "ops/family.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

Lowered LowerBatchNorm(Builder& b, const Call& c) {
  const int rank = static_cast<int>(c.String("data_format").size()) - 2;
  const bool training = c.Bool("is_training");
  const Shape shape = c.ShapeOfRank(0, rank + 2);
  for (int i = 1; i < (training ? 3 : 5); ++i)
    Unify(c.ShapeOfRank(i, 1), {IsChannelsFirst(c) ? shape[1] : shape.back()});
  Value* x = b.Cast(ToChannelsLast(b, c, c.inputs[0], rank), c.dtype(1));
  Value* mean = c.inputs[3];
  Value* variance = c.inputs[4];
  Values running = {mean, variance};
  if (training) {
    Value* axes = b("Range", {b.Int32(0), b.Int32(rank + 1), b.Int32(1)});
    mean = b("Mean", {x, axes});
    variance = b("Mean", {b("SquaredDifference", {x, mean}), axes});
    Value* count = b.Cast(b("Prod", {b("Gather", {b("Shape", {x}), axes}), b.Int32(0)}), x->dtype);
    Value* one = b.Scalar(x, 1);
    Value* unbiased =
        b("Mul", {variance, b("RealDiv", {count, b("Maximum", {b("Sub", {count, one}), one})})});
    const double factor = c.Float("exponential_avg_factor");
    const auto blend = [&](Value* old, Value* fresh) {
      if (factor == 1) return fresh;
      return b("AddV2",
               {b("Mul", {old, b.Scalar(x, 1 - factor)}), b("Mul", {fresh, b.Scalar(x, factor)})});
    };
    running = {blend(running[0], mean), blend(running[1], unbiased)};
  }
  Value* scale = b(
      "Mul", {b("Rsqrt", {b("AddV2", {variance, b.Scalar(x, c.Float("epsilon"))})}), c.inputs[1]});
  Value* y = b("AddV2", {b("Mul", {b("Sub", {x, mean}), scale}), c.inputs[2]});
  Values outputs = {FromChannelsLast(b, c, b.Cast(y, c.dtype(0)), rank), running[0], running[1],
                    mean, variance};
  outputs.resize(c.outputs.size(), b.Scalar(x, 0));
  return outputs;
}

constexpr Op kOps[] = {
    {.signature = "FusedBatchNorm(x: T, scale: T, offset: T, mean: T, variance: T) -> (y: T, "
                  "batch_mean: T, batch_variance: T, reserve_space_1: T, reserve_space_2: T) {T: "
                  "float32, epsilon: float = 1e-04, exponential_avg_factor: float = 1, "
                  "data_format: 'NHWC'|'NCHW' = 'NHWC', is_training: bool = true}",
     .summary = "An older spelling of FusedBatchNormV3.",
     .lower = LowerBatchNorm},
    {.signature =
         "FusedBatchNormV2(x: T, scale: U, offset: U, mean: U, variance: U) -> (y: T, batch_mean: "
         "U, batch_variance: U, reserve_space_1: U, reserve_space_2: U) {T: "
         "float32|bfloat16|float16, U: float32, epsilon: float = 1e-04, exponential_avg_factor: "
         "float = 1, data_format: 'NHWC'|'NCHW' = 'NHWC', is_training: bool = true}",
     .summary = "An older spelling of FusedBatchNormV3.",
     .lower = LowerBatchNorm},
    {.signature = "FusedBatchNormV3(x: T, scale: U, offset: U, mean: U, variance: U) -> (y: T, "
                  "batch_mean: U, batch_variance: U, reserve_space_1: U, reserve_space_2: U, "
                  "reserve_space_3: U) {T: float32|bfloat16|float16, U: float32|bfloat16, epsilon: "
                  "float = 1e-04, exponential_avg_factor: float = 1, data_format: "
                  "'NHWC'|'NCHW'|'NDHWC'|'NCDHW' = 'NHWC', is_training: bool = true}",
     .summary =
         "Normalizes each channel by the batch's statistics when training, and else by given ones.",
     .lower = LowerBatchNorm},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
