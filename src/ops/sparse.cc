// Ops on sparse tensors, given as a matrix of positions, their values, and a dense shape.
#include <numeric>

#include "ops/family.h"

namespace runnel {
namespace {

void SparseReshapeShape(Call& c) {
  const Shape indices = Unify(c.shape(0), {kUnknownDim, c.ShapeOfRank(1, 1)[0]});
  c.out(1) = c.ShapeOfRank(2, 1);
  c.out(0) = {indices[0], c.out(1)[0]};
}

void RunSparseReshape(Context& x) {
  const Shape from = x.in(1).ToInts();
  Ints to = x.in(2).ToInts();
  if (const auto free = std::ranges::find(to, -1); free != to.end()) {
    *free = 1;
    const int64_t rest = Shape(to).count();
    *free = rest > 0 ? from.count() / rest : -1;
  }
  if (!from.known() || Shape(to).count() != from.count() ||
      (from.count() == 0 && x.in(0).count() > 0)) {
    Fail(Code::kInvalidArgument, "cannot reshape {} to {}", from, ListToString(x.in(2).ToInts()));
  }
  std::ranges::copy(to, x.out<int64_t>(1));
  const int64_t rank = std::ssize(to);
  for (int64_t i = 0; rank > 0 && i < x.in(0).dim(0); ++i) {
    int64_t position = 0;
    for (int axis = 0; axis < from.rank(); ++axis)
      position = position * from[axis] + x.in<int64_t>(0)[i * from.rank() + axis];
    int64_t* out = x.out<int64_t>(0) + i * rank;
    for (int64_t axis = rank - 1; axis > 0; position /= to[axis--]) out[axis] = position % to[axis];
    out[0] = position;
  }
}

void FillEmptyRowsShape(Call& c) {
  const Shape indices = Unify(c.shape(0), {c.ShapeOfRank(1, 1)[0], c.ShapeOfRank(2, 1)[0]});
  Require(indices[1] != 0, "the dense shape must have a dimension");
  c.ShapeOfRank(3, 0);
  c.out(0) = {kUnknownDim, indices[1]};
  c.out(1) = c.out(2) = Shape::OfRank(1);
  c.out(3) = {indices[0]};
}

void RunFillEmptyRows(Context& x) {
  const int64_t count = x.in(0).dim(0);
  const int64_t rank = x.in(0).dim(1);
  const int64_t rows = *x.in<int64_t>(2);
  const int64_t* indices = x.in<int64_t>(0);
  auto* empty = x.Allocate(2, {rows}).data<bool>();
  Ints next(rows);  // First each row's size, then where its next entry goes.
  for (int64_t i = 0; i < count; ++i) {
    Require(indices[i * rank] >= 0 && indices[i * rank] < rows, "the row {} is outside [0, {})",
            indices[i * rank], rows);
    ++next[indices[i * rank]];
  }
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    empty[row] = next[row] == 0;
    total += std::max<int64_t>(1, std::exchange(next[row], total));
  }
  auto* out_indices = (x.out(0) = Tensor::Zeros(DType::kInt64, {total, rank})).data<int64_t>();
  const Tensor& values = x.Allocate(1, {total});
  auto* places = x.Allocate(3, {count}).data<int64_t>();
  DispatchStorage(values.dtype(), [&]<class T> {
    for (int64_t i = 0; i < count; ++i) {
      places[i] = next[indices[i * rank]]++;
      std::copy_n(indices + i * rank, rank, out_indices + places[i] * rank);
      values.data<T>()[places[i]] = x.in<T>(1)[i];
    }
    for (int64_t row = 0; row < rows; ++row) {
      if (!empty[row]) continue;
      out_indices[next[row] * rank] = row;
      values.data<T>()[next[row]] = *x.in<T>(3);
    }
  });
}

void SegmentShape(Call& c) {
  Unify(c.ShapeOfRank(1, 1), c.shape(2));
  c.out() = c.ShapeOfLeastRank(0, 1);
  c.out()[0] = kUnknownDim;
}

template <bool kMean>
void RunSegment(Context& x) {
  const Ints indices = x.in(1).ToInts();
  const Ints segments = x.in(2).ToInts();
  Require(std::ranges::is_sorted(segments) && (segments.empty() || segments[0] >= 0),
          "segment ids must be sorted and not negative");
  Shape shape = x.in(0).shape();
  const int64_t rows = std::exchange(shape[0], segments.empty() ? 0 : AddDims(segments.back(), 1));
  const int64_t width = shape.Count(1, shape.rank());
  x.out() = Tensor::Zeros(x.in(0).dtype(), shape);
  Dispatch(Floats{}, x.in(0).dtype(), [&]<class T> {
    for (size_t first = 0, last = 0; first < segments.size(); first = last) {
      T* sum = x.out<T>() + segments[first] * width;
      for (; last < segments.size() && segments[last] == segments[first]; ++last) {
        Require(indices[last] >= 0 && indices[last] < rows, "the index {} is outside [0, {})",
                indices[last], rows);
        const T* row = x.in<T>(0) + indices[last] * width;
        for (int64_t j = 0; j < width; ++j) sum[j] += row[j];
      }
      for (int64_t j = 0; kMean && j < width; ++j) sum[j] /= static_cast<T>(last - first);
    }
  });
}

constexpr Op kOps[] = {
    {.signature = "SparseReshape(input_indices: int64, input_shape: int64, new_shape: int64) -> "
                  "(output_indices: int64, output_shape: int64)",
     .summary = "The positions of a sparse tensor's values in another dense shape.",
     .shape = SparseReshapeShape,
     .run = RunSparseReshape,
     .traits = kAnyRank},
    {.signature =
         "SparseFillEmptyRows(indices: int64, values: T, dense_shape: int64, default_value: T) -> "
         "(output_indices: int64, output_values: T, empty_row_indicator: bool, reverse_index_map: "
         "int64)",
     .summary = "Gives each empty row of a sparse tensor one default value.",
     .shape = FillEmptyRowsShape,
     .run = RunFillEmptyRows,
     .traits = kAllocates | kAnyRank},
    {.signature = "SparseSegmentSum(data: T, indices: Tidx, segment_ids: Tsegmentids) -> (output: "
                  "T) {T: reals, Tidx: indices = int32, Tsegmentids: indices = int32, "
                  "sparse_gradient: bool = false}",
     .summary = "For each segment, the sum of the rows that its indices pick.",
     .shape = SegmentShape,
     .run = RunSegment<false>,
     .traits = kAllocates},
    {.signature = "SparseSegmentMean(data: T, indices: Tidx, segment_ids: Tsegmentids) -> (output: "
                  "T) {T: floats, Tidx: indices = int32, Tsegmentids: indices = int32, "
                  "sparse_gradient: bool = false}",
     .summary = "For each segment, the mean of the rows that its indices pick.",
     .shape = SegmentShape,
     .run = RunSegment<true>,
     .traits = kAllocates},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
