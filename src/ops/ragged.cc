// Ops that make ragged tensors.
#include "ops/ragged.h"

#include <cmath>
#include <numeric>

#include "ops/dimensions.h"

namespace runnel {
namespace {

void GatherShape(Call& c) {
  const int levels = c.arity() - 2;
  const int out_levels = static_cast<int>(c.outputs.size()) - 1;
  CheckRaggedInputs(c, levels);
  Require(out_levels >= levels - 1, "OUTPUT_RAGGED_RANK must be {} or more", levels - 1);
  c.ShapeOfRank(levels + 1, out_levels - levels + 1);
  for (Value* output : c.outputs) output->shape = Shape::OfRank(1);
  Shape& values = c.out(out_levels) = c.shape(levels);
  if (values.has_rank()) values[0] = kUnknownDim;
}

void RunGather(Context& x) {
  const int levels = x.call().arity() - 2;
  const Ragged params = Ragged::FromInputs(x, levels);
  const Tensor& indices = x.in(levels + 1);
  Ragged result = {UniformSplits(indices.shape())};
  const size_t first = result.splits.size();
  result.splits.resize(first + levels, {0});
  std::vector<std::pair<int64_t, int64_t>> ranges;  // Of the values, with where each one goes.
  Ints places = {0};
  for (const int64_t index : indices.ToInts()) {
    Require(index >= 0 && index < params.rows(), "the index {} is outside [0, {})", index,
            params.rows());
    std::pair rows = {index, index + 1};
    for (int level = 0; level < levels; ++level)
      rows = AppendRows(params.splits[level], rows, result.splits[first + level]);
    ranges.push_back(rows);
    places.push_back(places.back() + rows.second - rows.first);
  }
  if (indices.rank() == 0) result.splits.erase(result.splits.begin());
  Shape shape = params.values.shape();
  shape[0] = places.back();
  const int64_t width = shape.Count(1, shape.rank());
  result.values = Tensor(params.values.dtype(), shape);
  ParallelFor(
      indices.count(),
      MemoryNanoseconds(2 * result.values.bytes()) + 10 * static_cast<double>(indices.count()),
      [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          CopyElements(params.values, ranges[i].first * width, result.values, places[i] * width,
                       (places[i + 1] - places[i]) * width);
      });
  result.ToOutputs(x);
}

Values GatherGradient(Builder& b, const Call& c, const Values& gradients) {
  const int levels = c.arity() - 2;
  Value* starts = b.Reshape(AsInt64(b, c.inputs[levels + 1]), {-1});
  Value* limits = b("AddV2", {starts, Int64(b, 1)});
  for (int level = 0; level < levels; ++level) {
    starts = b("Gather", {c.inputs[level], starts});
    limits = b("Gather", {c.inputs[level], limits});
  }
  Value* rows = b.Emit("RaggedRange", {starts, limits, b.Scalar(starts, 1)})[1];
  Values result(c.inputs.size());
  result[levels] =
      b("UnsortedSegmentSum", {gradients.back(), rows, DimOf(b, c.inputs[levels], b.Int32(0))});
  return result;
}

// A scalar serves every row.
int64_t RangeRows(const Call& c) {
  Shape rows = Shape::Unknown();
  bool scalars = true;
  for (int i = 0; i < 3; ++i) {
    if (c.shape(i).rank() > 0) rows = Unify(rows, c.ShapeOfRank(i, 1));
    scalars &= c.shape(i).rank() == 0;
  }
  return scalars ? 1 : rows.count();
}

template <class T>
int64_t RangeSize(T start, T limit, T delta) {
  Require(delta != 0, "a delta must not be 0");
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  if constexpr (std::is_integral_v<T>) {
    const auto distance = [](uint64_t a, uint64_t b, bool up) { return up ? b - a : a - b; };
    return std::min<uint64_t>(
        (distance(start, limit, delta > 0) - 1) / distance(0, delta, delta > 0) + 1, INT64_MAX);
  } else {
    const T size = std::ceil(std::abs((limit - start) / delta));
    Require(size < 0x1p62, "cannot count from {} to {} by {}", start, limit, delta);
    return static_cast<int64_t>(size);
  }
}

void RunRange(Context& x) {
  const int64_t rows = RangeRows(x.call());
  Ragged result = {{Ints(rows + 1)}};
  Ints& splits = result.splits[0];
  Dispatch(Indices::With<float, double>{}, x.in(0).dtype(), [&]<class T> {
    const auto at = [&](int i, int64_t row) { return x.in<T>(i)[x.in(i).rank() * row]; };
    for (int64_t row = 0; row < rows; ++row)
      splits[row + 1] = AddDims(splits[row], RangeSize(at(0, row), at(1, row), at(2, row)));
    Require(x.call().out_dtype() == DType::kInt64 || splits.back() <= INT32_MAX,
            "int32 splits cannot count {} values", splits.back());
    result.values = Tensor(kDTypeOf<T>, {splits.back()});
    T* values = result.values.data<T>();
    for (int64_t row = 0; row < rows; ++row) {
      const T delta = at(2, row);
      T value = at(0, row);
      int64_t i = splits[row];
      // Whole blocks spare a mispredicted end in each short row. The next rows overwrite the
      // excess.
      constexpr int kBlock = 16;
      for (; std::is_integral_v<T> && i < splits[row + 1] && i + kBlock <= splits.back();
           i += kBlock) {
        for (int k = 0; k < kBlock; ++k) values[i + k] = std::exchange(value, value + delta);
      }
      for (; i < splits[row + 1]; ++i) values[i] = std::exchange(value, value + delta);
    }
  });
  result.ToOutputs(x);
}

constexpr Op kOps[] = {
    {.signature = "RaggedGather(params_nested_splits: PARAMS_RAGGED_RANK*Tsplits, "
                  "params_dense_values: Tvalues, indices: Tindices) -> (output_nested_splits: "
                  "OUTPUT_RAGGED_RANK*Tsplits, output_dense_values: Tvalues) {Tindices: indices, "
                  "Tsplits: indices = int64, OUTPUT_RAGGED_RANK: int >= 0}",
     .summary = "The rows of a ragged tensor at the given indices.",
     .shape = GatherShape,
     .run = RunGather,
     .gradient = GatherGradient,
     .traits = kAllocates | kAnyRank},
    {.signature = "RaggedRange(starts: T, limits: T, deltas: T) -> (rt_nested_splits: Tsplits, "
                  "rt_dense_values: T) {T: indices|float32|float64|bfloat16 = int32, Tsplits: "
                  "indices = int64}",
     .summary = "A row of evenly spaced numbers for each start, limit and delta.",
     .shape =
         [](Call& c) {
           c.out(0) = {AddDims(RangeRows(c), 1)};
           c.out(1) = Shape::OfRank(1);
         },
     .run = RunRange,
     .traits = kAllocates | kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace

Ragged Ragged::FromInputs(const Context& x, int levels) {
  Ragged ragged = {.values = x.in(levels)};
  for (int level = 0; level < levels; ++level) ragged.splits.push_back(x.in(level).ToInts());
  ragged.Check();
  return ragged;
}

void Ragged::Check() const {
  for (size_t level = splits.size(); level-- > 0;) {
    const Ints& own = splits[level];
    Require(!own.empty() && own[0] == 0 && std::ranges::is_sorted(own),
            "the splits of level {} must start at 0 and never fall", level);
    Require(own.back() <= rows(level + 1),
            "the splits of level {} reach {}, but there are only {} rows", level, own.back(),
            rows(level + 1));
  }
}

void Ragged::ToOutputs(const Context& x) const {
  int i = 0;
  for (const Ints& level : splits) {
    const DType dtype = x.call().out_dtype(i);
    Require(dtype == DType::kInt64 || level.back() <= INT32_MAX,
            "int32 splits cannot count {} rows", level.back());
    x.out(i++) = Tensor::OfInts(level, dtype);
  }
  x.out(i) = values;
}

void CheckRaggedInputs(const Call& c, int levels) {
  for (int level = 0; level < levels; ++level) c.ShapeOfRank(level, 1);
  if (levels > 0) c.ShapeOfLeastRank(levels, 1);
}

std::vector<Ints> UniformSplits(const Shape& outer) {
  std::vector<Ints> splits;
  for (int axis = 1; axis < outer.rank(); ++axis) {
    Ints& level = splits.emplace_back(outer.Count(0, axis) + 1);
    for (int64_t row = 0; row < std::ssize(level); ++row) level[row] = row * outer[axis];
  }
  return splits;
}

}  // namespace runnel
