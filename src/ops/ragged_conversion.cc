// Ragged tensors as dense and sparse ones.
#include <numeric>

#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/gradient.h"
#include "ops/ragged.h"
#include "ops/sparse.h"

namespace runnel {
namespace {

// The least dense shape that holds it.
Shape BoundingShape(const Ragged& ragged) {
  Shape shape = {ragged.rows()};
  for (const Ints& splits : ragged.splits) {
    int64_t widest = 0;
    for (size_t row = 1; row < splits.size(); ++row)
      widest = std::max(widest, splits[row] - splits[row - 1]);
    shape.Append(widest);
  }
  return shape.Append(ragged.values.shape().sizes().subspan(1));
}

void ToSparseShape(Call& c) {
  const int levels = c.arity() - 1;
  CheckRaggedInputs(c, levels);
  const Shape& values = c.shape(levels);
  SetSparseOutputs(c, values.count(), values.has_rank() ? levels + values.rank() : kUnknownDim);
}

// Writes the position of each element under the rows [first, last) of a level, and returns the end.
// Past the ragged levels the rows are those of the values' axes.
int64_t* WritePositions(const Ragged& ragged, const Shape& shape, int level, int64_t first,
                        int64_t last, Ints& position, int64_t* out) {
  for (int64_t row = first; row < last; ++row) {
    position[level] = row - first;
    if (level + 1 == shape.rank()) {
      for (const int64_t index : position) *out++ = index;
    } else if (level < std::ssize(ragged.splits)) {
      out = WritePositions(ragged, shape, level + 1, ragged.splits[level][row],
                           ragged.splits[level][row + 1], position, out);
    } else {
      out = WritePositions(ragged, shape, level + 1, 0, shape[level + 1], position, out);
    }
  }
  return out;
}

void RunToSparse(Context& x) {
  const Ragged ragged = Ragged::FromInputs(x, x.call().arity() - 1);
  for (size_t level = 0; level < ragged.splits.size(); ++level) {
    Require(ragged.splits[level].back() == ragged.rows(level + 1),
            "the splits of level {} must reach all {} rows", level, ragged.rows(level + 1));
  }
  const Shape shape = BoundingShape(ragged);
  Ints position(shape.rank());
  if (ragged.values.count() > 0)
    WritePositions(ragged, shape, 0, 0, shape[0], position, x.out<int64_t>(0));
  CopyElements(ragged.values, 0, x.out(1), 0, ragged.values.count());
  std::ranges::copy(shape, x.out<int64_t>(2));
}

Values ToSparseGradient(Builder& b, const Call& c, const Values& gradients) {
  Values result(c.inputs.size());
  result.back() = ReshapeLike(b, gradients[1], c.inputs.back());
  return result;
}

// Each level is given by splits, or by the row of each of its items. If the first is given so, its
// number of rows comes before it.
constexpr int kFirstPartition = 3;

const std::vector<std::string>& PartitionTypes(const Call& c) {
  return ListOf(c.Attr("row_partition_types")).s;
}

int PartitionLevels(const Call& c) {
  const std::vector<std::string>& types = PartitionTypes(c);
  const int count = c.arity() - kFirstPartition;
  Require(std::ssize(types) == count, "expected {} row_partition_types, got {}", count,
          types.size());
  const bool counted = types[0] == "FIRST_DIM_SIZE";
  Require(count > counted, "there must be a row partition");
  for (int i = counted; i < count; ++i) {
    Require(types[i] == "ROW_SPLITS" || (types[i] == "VALUE_ROWIDS" && i > 0),
            "row partition {} cannot be '{}'", i, types[i]);
  }
  return count - counted;
}

// What input 0 asks for: -1, or dimensions of which any may be -1.
Shape AskedShape(const Tensor& asked) {
  if (asked.rank() == 0 && asked.ToInt() == -1) return Shape::Unknown();
  const Ints dims = asked.ToInts();
  Require(asked.rank() == 1 && std::ranges::all_of(dims, [](int64_t dim) { return dim >= -1; }),
          "{} is not a shape", ListToString(dims));
  return dims;
}

void ToTensorShape(Call& c) {
  const int levels = PartitionLevels(c);
  for (int i = kFirstPartition; i < c.arity(); ++i)
    c.ShapeOfRank(i, i < c.arity() - levels ? 0 : 1);
  if (c.constant(0)) c.out() = AskedShape(*c.constant(0));
  if (!c.ShapeOfLeastRank(1, 1).has_rank()) return;
  const Shape item = c.shape(1).Slice(1);
  Require(Broadcast(item, c.shape(2)).CompatibleWith(item),
          "a default of shape {} cannot stand for {}", c.shape(2), item);
  c.out() = Unify(c.out(), Shape::OfRank(levels + 1).Append(item.sizes()));
}

Ragged FromPartitions(const Context& x) {
  Ragged ragged = {.values = x.in(1)};
  int64_t rows = 0;
  for (int i = kFirstPartition; const std::string& type : PartitionTypes(x.call())) {
    Ints given = x.in(i++).ToInts();
    if (type == "FIRST_DIM_SIZE") {
      rows = given[0];
      Require(rows >= 0 && rows < INT64_MAX, "there cannot be {} rows", rows);
      continue;
    }
    if (type == "VALUE_ROWIDS") {
      Require(
          given.empty() || (std::ranges::is_sorted(given) && given[0] >= 0 && given.back() < rows),
          "row ids must be sorted and within [0, {})", rows);
      Ints splits(rows + 1);
      for (const int64_t row : given) ++splits[row + 1];
      std::partial_sum(splits.begin(), splits.end(), splits.begin());
      given = std::move(splits);
    }
    rows = given.empty() ? 0 : given.back();
    ragged.splits.push_back(std::move(given));
  }
  ragged.Check();
  return ragged;
}

void RunToTensor(Context& x) {
  const Ragged ragged = FromPartitions(x);
  const auto levels = static_cast<int>(ragged.splits.size());
  const Shape bounds = BoundingShape(ragged);
  Shape shape = Unify(AskedShape(x.in(0)), x.call().out());
  for (int axis = 0; axis <= levels; ++axis)
    shape[axis] = shape[axis] < 0 ? bounds[axis] : shape[axis];
  const Tensor& out = x.Allocate(0, shape);
  if (out.count() == 0) return;

  // The rows of each level in turn that each line of the output holds.
  std::vector<std::pair<int64_t, int64_t>> lines = {{0, ragged.rows()}};
  for (int level = 0; level < levels; ++level) {
    decltype(lines) next(lines.size() * shape[level]);
    const Ints& splits = ragged.splits[level];
    for (size_t line = 0; line < lines.size(); ++line) {
      const auto [first, last] = lines[line];
      for (int64_t i = 0; i < std::min(last - first, shape[level]); ++i)
        next[line * shape[level] + i] = {splits[first + i], splits[first + i + 1]};
    }
    lines = std::move(next);
  }

  const Shape line = shape.Slice(levels);
  const Tensor blank(out.dtype(), line);
  StridedCopy(out.dtype(), StridedView::Dense(x.in(2).shape()).BroadcastTo(line))
      .Run(x.in<void>(2), blank.data());
  const int64_t length = line.count();
  const int64_t width = length / line[0];
  DispatchStorage(out.dtype(), [&]<class T> {
    ParallelFor(std::ssize(lines),
                MemoryNanoseconds(2 * out.bytes()) + 10 * static_cast<double>(lines.size()),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i) {
                    const int64_t used =
                        std::min(length, (lines[i].second - lines[i].first) * width);
                    T* rest = std::copy_n(ragged.values.data<T>() + lines[i].first * width, used,
                                          out.data<T>() + i * length);
                    std::copy_n(blank.data<T>(), length - used, rest);
                  }
                });
  });
}

// Run on the values' numbers, the op tells which went where. Segment sums drop negative ids.
Values ToTensorGradient(Builder& b, const Call& c, const Values& gradients) {
  Value* count = DimOf(b, c.inputs[1], b.Int32(0));
  Values inputs = c.inputs;
  inputs[0] =
      b("Slice", {DimsOf(b, gradients[0]), b.Vector({0}), b.Vector({PartitionLevels(c) + 1})});
  inputs[1] = b("Range", {Int64(b, 0), count, Int64(b, 1)});
  inputs[2] = Int64(b, -1);
  Value* sources =
      b(c.op->name(), std::move(inputs), {{"row_partition_types", c.Attr("row_partition_types")}});
  Values result(c.inputs.size());
  result[1] = b("UnsortedSegmentSum", {gradients[0], sources, count});
  result[2] = SumToShapeOf(
      b, b("UnsortedSegmentSum", {gradients[0], b("Sub", {Int64(b, -1), sources}), Int64(b, 1)}),
      c.inputs[2]);
  return result;
}

constexpr Op kOps[] = {
    {.signature = "RaggedTensorToSparse(rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: T) "
                  "-> (sparse_indices: int64, sparse_values: T, sparse_dense_shape: int64) "
                  "{Tsplits: indices = int64}",
     .summary = "A ragged tensor as a sparse one.",
     .shape = ToSparseShape,
     .run = RunToSparse,
     .gradient = ToSparseGradient,
     .traits = kAnyRank},
    {.signature = "RaggedTensorToTensor(shape: Tshape, values: T, default_value: T, "
                  "row_partition_tensors: num_row_partition_tensors*Tindex) -> (result: T) "
                  "{Tindex: indices, Tshape: indices, row_partition_types: list(string)}",
     .summary = "A ragged tensor as a dense one, with each row padded or cut.",
     .shape = ToTensorShape,
     .run = RunToTensor,
     .gradient = ToTensorGradient,
     .traits = kAllocates | kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
