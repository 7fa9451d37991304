// Ops that deal slices out to several tensors, and merge them again.
#include <numeric>

#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/indices.h"

namespace runnel {
namespace {

// The shape of one of the slices of input `data`, which has one for each element of `indices`.
Shape SliceShape(const Call& c, int data, int indices) {
  const int rank = c.shape(indices).rank();
  Unify(c.ShapeOfLeastRank(data, rank).Slice(0, rank), c.shape(indices));
  return c.shape(data).Slice(rank);
}

void RunPartition(Context& x) {
  const int64_t parts = std::ssize(x.call().outputs);
  const std::span<const int32_t> ids = x.in(1).flat<int32_t>();
  Ints ends(parts + 1);
  for (const int32_t id : ids) {
    Require(id >= 0 && id < parts, "the partition {} is outside [0, {})", id, parts);
    ++ends[id + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  auto* rows = x.scratch().Get<int64_t>(std::ssize(ids));
  for (int64_t i = 0; const int32_t id : ids) rows[ends[id]++] = i++;
  Shape shape = x.call().out();
  const AxisSplit split = {1, std::ssize(ids), shape.Count(1, shape.rank())};
  for (int64_t part = 0, start = 0; part < parts; start = ends[part++]) {
    shape[0] = ends[part] - start;
    GatherRows(x.in(0), split, IntSpan(rows + start, shape[0]),
               x.Allocate(static_cast<int>(part), shape));
  }
}

Values PartitionGradient(Builder& b, const Call& c, const Values& dy) {
  Value* count = b("Size", {c.inputs[1]});
  Value* rows = ReshapeLike(b, b("Range", {b.Int32(0), count, b.Int32(1)}), c.inputs[1]);
  Values inputs = b.Emit("DynamicPartition", {rows, c.inputs[1]},
                         {{"num_partitions", c.Int("num_partitions")}});
  inputs.insert(inputs.end(), dy.begin(), dy.end());
  return {ReshapeLike(b, b("DynamicStitch", std::move(inputs)), c.inputs[0]), nullptr};
}

int64_t HeightFor(const Tensor& indices) {
  int32_t most = -1;
  for (const int32_t index : indices.flat<int32_t>()) most = std::max(most, index);
  return int64_t{most} + 1;
}

void StitchShape(Call& c) {
  const int count = c.arity() / 2;
  Shape slice = Shape::Unknown();
  int64_t height = 0;
  for (int i = 0; i < count; ++i) {
    slice = Unify(slice, SliceShape(c, count + i, i));
    height = c.constant(i) && height >= 0 ? std::max(height, HeightFor(*c.constant(i))) : -1;
  }
  c.out() = slice.Inserting(0, height);
}

void RunStitch(Context& x) {
  const int count = x.call().arity() / 2;
  Shape shape = x.call().out();
  for (int i = 0; i < count; ++i) shape[0] = std::max(shape[0], HeightFor(x.in(i)));
  FillWithZeros(x.Allocate(0, shape));
  for (int i = 0; i < count; ++i) {
    ScatterRows(Combine::kReplace, x.in(count + i), CheckedRows(x, x.in(i), shape[0]),
                shape.Count(1, shape.rank()), x.out());
  }
}

Values StitchGradient(Builder& b, const Call& c, const Values& dy) {
  const int count = c.arity() / 2;
  Values gradients(count);
  for (int i = 0; i < count; ++i) gradients.push_back(b("Gather", {dy[0], c.inputs[i]}));
  return gradients;
}

constexpr Op kOps[] = {
    {.signature = "DynamicPartition(data: T, partitions: int32) -> (outputs: num_partitions*T) "
                  "{num_partitions: int >= 1}",
     .summary = "Deals each slice of a tensor to the output that its partition names.",
     .shape =
         [](Call& c) {
           const Shape part = SliceShape(c, 0, 1).Inserting(0, kUnknownDim);
           for (Value* output : c.outputs) output->shape = part;
         },
     .run = RunPartition,
     .gradient = PartitionGradient,
     .traits = kAllocates},
    {.signature = "DynamicStitch(indices: N*int32, data: N*T) -> (merged: T)",
     .summary = "Puts slices of several tensors at the given rows of one; the last write wins.",
     .shape = StitchShape,
     .run = RunStitch,
     .gradient = StitchGradient,
     .traits = kAllocates},
    {.signature = "ParallelDynamicStitch(indices: N*int32, data: N*T) -> (merged: T)",
     .summary = "Another spelling of DynamicStitch, which Python's gradients use.",
     .shape = StitchShape,
     .run = RunStitch,
     .gradient = StitchGradient,
     .traits = kAllocates},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
