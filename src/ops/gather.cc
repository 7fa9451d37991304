// Ops that read slices by index.
#include "ops/gather.h"

#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/indices.h"

namespace runnel {
namespace {

void GatherShape(Call& c) {
  const Shape& params = c.ShapeOfLeastRank(0, 1);
  const Shape& indices = c.shape(1);
  const std::optional<int64_t> given = c.ValueAsInt(2);
  const auto [batch, axis] = AxesOfGather(c, given.value_or(-1));
  const Shape shared = Unify(params.Slice(0, batch), indices.Slice(0, batch));
  c.out() = Shape(shared)
                .Append(params.Slice(batch, axis).sizes())
                .Append(indices.Slice(batch).sizes())
                .Append(params.Slice(axis + 1).sizes());
  if (!given) c.out() = Shape::OfRank(c.out().rank());
}

Kernel PrepareGather(const Call& c) {
  const GatherAxes axes = AxesOfGather(c, c.value(2)->ToInt());
  return [split = SplitAround(c.shape(0), axes.axis),
          batches = c.shape(0).Count(0, axes.batch)](Context& x) {
    GatherRows(x.in(0), split, CheckedRows(x, x.in(1), split.length), x.out(), batches);
  };
}

void RunGatherNd(Context& x) {
  const Shape& shape = x.in(0).shape();
  const auto depth = static_cast<int>(x.in(1).shape().back());
  GatherRows(x.in(0), {1, shape.Count(0, depth), shape.Count(depth, shape.rank())},
             RowsAtPositions(x, x.in(1), shape), x.out());
}

void ReverseSequenceShape(Call& c) {
  const Shape& in = c.out() = c.shape(0);
  const int64_t time = c.Int("seq_dim");
  const int64_t batch = c.Int("batch_dim");
  Require(time != batch && std::min(time, batch) >= 0 && std::max(time, batch) < in.rank(),
          "seq_dim {} and batch_dim {} must be different axes of the shape {}", time, batch, in);
  c.out()[batch] = Unify(c.ShapeOfRank(1, 1), {in[batch]})[0];
}

// A gather over the axes from one of the two to the other, seen as one.
void RunReverseSequence(Context& x) {
  const Shape& shape = x.in(0).shape();
  const auto time = static_cast<int>(x.call().Int("seq_dim"));
  const auto batch = static_cast<int>(x.call().Int("batch_dim"));
  const Ints lengths = x.in(1).ToInts();
  for (const int64_t length : lengths) {
    Require(length >= 0 && length <= shape[time], "the length {} is outside [0, {}]", length,
            shape[time]);
  }
  const auto [first, last] = std::minmax(time, batch);
  const AxisSplit split = {shape.Count(0, first), shape.Count(first, last + 1),
                           shape.Count(last + 1, shape.rank())};
  const int64_t stride = shape.Count(time + 1, last + 1);
  const int64_t between = shape.Count(first + 1, last);
  auto* rows = x.scratch().Get<int64_t>(split.length);
  for (int64_t i = 0, row = 0; i < shape[first] * between; ++i) {
    const int64_t major = i / between;
    for (int64_t minor = 0, end = shape[last]; minor < end; ++minor, ++row) {
      const int64_t step = time < batch ? major : minor;
      const int64_t length = lengths[time < batch ? minor : major];
      rows[row] = step < length ? row + (length - 1 - 2 * step) * stride : row;
    }
  }
  GatherRows(x.in(0), split, IntSpan(rows, split.length), x.out());
}

constexpr Op kOps[] = {
    {.signature = "GatherV2(params: Tparams, indices: Tindices, axis: Taxis) -> (output: Tparams) "
                  "{batch_dims: int = 0, Tindices: indices|int16, Taxis: indices}",
     .summary =
         "Picks the slices of `params` at `indices` along `axis`, as an embedding lookup does.",
     .shape = GatherShape,
     .prepare = PrepareGather,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {UndoGather(b, dy[0], c.inputs[0], c.inputs[1], c.inputs[2], c.Int("batch_dims")),
               nullptr, nullptr};
     }},
    {.signature = "Gather(params: Tparams, indices: Tindices) -> (output: Tparams) "
                  "{validate_indices: bool = true, Tindices: indices}",
     .summary = "GatherV2 along the first axis.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("GatherV2", {c.inputs[0], c.inputs[1], b.Int32(0)});
     }},
    {.signature = "GatherNd(params: Tparams, indices: Tindices) -> (output: Tparams) {Tindices: "
                  "indices|int16, bad_indices_policy: string = ''}",
     .summary =
         "Picks slices of `params`: each row of `indices` is a position over its leading axes.",
     .shape = [](Call& c) { c.out() = SlicesAt(c.shape(1), c.shape(0)); },
     .run = RunGatherNd,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("ScatterNd", {AsInt64(b, c.inputs[1]), dy[0], DimsOf(b, c.inputs[0])},
                 {{"bad_indices_policy", c.String("bad_indices_policy")}}),
               nullptr};
     }},
    {.signature = "ResourceGatherNd(resource: resource, indices: Tindices) -> (output: dtype) "
                  "{dtype: type, Tindices: indices}",
     .summary = "GatherNd from a variable.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("GatherNd",
                {b("ReadVariableOp", {c.inputs[0]}, {{"dtype", c.out_dtype()}}), c.inputs[1]});
     },
     .traits = kStateful | kReadOnly},
    {.signature = "ReverseSequence(input: T, seq_lengths: Tlen) -> (output: T) {seq_dim: int, "
                  "batch_dim: int = 0, Tlen: indices = int64}",
     .summary = "Reverses the first steps of each sequence in a batch, as many as its length.",
     .shape = ReverseSequenceShape,
     .run = RunReverseSequence,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("ReverseSequence", {dy[0], c.inputs[1]}, c.attrs), nullptr};
     }},
};
const OpFamily kFamily(kOps);

}  // namespace

GatherAxes AxesOfGather(const Call& c, int64_t axis) {
  const int64_t given = c.Int("batch_dims");
  const int64_t batch = given < 0 ? given + c.shape(1).rank() : given;
  // A default axis of 0 means the first that is not a batch axis.
  const int resolved =
      NormalizeAxis(axis == 0 ? std::max<int64_t>(batch, 0) : axis, c.shape(0).rank());
  Require(batch >= 0 && batch <= c.shape(1).rank() && batch <= resolved,
          "batch_dims cannot be {} for axis {} and indices of shape {}", given, resolved,
          c.shape(1));
  return {static_cast<int>(batch), resolved};
}

Value* UndoGather(Builder& b, Value* gradient, Value* params, Value* indices, Value* axis,
                  int64_t batch_dims) {
  Value* zero = Int64(b, 0);
  Value* one = Int64(b, 1);
  if (batch_dims == 0 && axis->AsNumber() == 0)
    return b("UnsortedSegmentSum", {gradient, indices, DimOf(b, params, zero)});
  // The axes up to the gathered one are seen as one, and the indices shifted to suit.
  const auto count = [&](Value* x, Value* first, Value* last) {
    Value* dims =
        b("StridedSlice", {DimsOf(b, x), b("Pack", {first}), b("Pack", {last}), b.Vector({1})});
    return b("Prod", {dims, zero});
  };
  Value* end = Int64(b, kMaxRank);
  Value* batch = Int64(b, batch_dims);
  if (batch_dims < 0) batch = b("AddV2", {batch, AsInt64(b, b("Rank", {indices}))});
  axis = b("Maximum", {b("FloorMod", {AsInt64(b, axis), AsInt64(b, b("Rank", {params}))}), batch});
  Value* next = b("AddV2", {axis, one});
  Value* batches = count(params, zero, batch);
  Value* blocks = count(params, batch, axis);
  Value* taken = count(indices, batch, end);
  Value* starts =
      b("Mul", {b("Range", {zero, count(params, zero, axis), one}), DimOf(b, params, axis)});
  Value* rows = b("AddV2", {b("Reshape", {starts, b("Pack", {batches, blocks, one})}),
                            b("Reshape", {AsInt64(b, indices), b("Pack", {batches, one, taken})})});
  gradient =
      b("Reshape", {gradient, b("Pack", {batches, blocks, taken, count(params, next, end)})});
  return ReshapeLike(b, b("UnsortedSegmentSum", {gradient, rows, count(params, zero, next)}),
                     params);
}

}  // namespace runnel
