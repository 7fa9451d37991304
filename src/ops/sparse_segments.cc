// Ops that gather rows and combine them by segment, as for bags of embeddings.
#include <cmath>

#include "kernels/strided_copy.h"
#include "ops/family.h"

namespace runnel {
namespace {

enum class Norm : uint8_t { kSum, kMean, kSqrtN };
constexpr const char* kNormNames[] = {"Sum", "Mean", "SqrtN"};

double Divisor(Norm norm, int64_t count) {
  return norm == Norm::kSum    ? 1
         : norm == Norm::kMean ? static_cast<double>(count)
                               : std::sqrt(count);
}

Ints CheckedInts(const Tensor& tensor, int64_t limit, const char* what) {
  Ints all = tensor.ToInts();
  for (const int64_t one : all)
    Require(one >= 0 && one < limit, "the {} {} is outside [0, {})", what, one, limit);
  return all;
}

// A fourth input, if there is one, is the number of rows of the output.
void SegmentShape(Call& c) {
  Unify(c.ShapeOfRank(1, 1), c.shape(2));
  const int64_t rows = c.arity() > 3 ? Unify(c.ValueAsShape(3), Shape::OfRank(1))[0] : kUnknownDim;
  c.out() = c.ShapeOfLeastRank(0, 1);
  c.out()[0] = rows;
}

template <class T>
void SumRows(const T* __restrict data, IntSpan rows, int64_t width, T* __restrict sum) {
  std::fill_n(sum, width, 0);
  for (; rows.size() >= 4; rows = rows.subspan(4)) {
    const T* __restrict a = data + rows[0] * width;
    const T* __restrict b = data + rows[1] * width;
    const T* __restrict c = data + rows[2] * width;
    const T* __restrict d = data + rows[3] * width;
    for (int64_t j = 0; j < width; ++j) sum[j] += a[j] + b[j] + c[j] + d[j];
  }
  for (const int64_t row : rows) {
    for (int64_t j = 0; j < width; ++j) sum[j] += data[row * width + j];
  }
}

void CombineSegments(Context& x, Norm norm) {
  const Ints indices = CheckedInts(x.in(1), x.in(0).dim(0), "index");
  Shape shape = x.call().out();
  const Ints segments = CheckedInts(x.in(2), shape[0] < 0 ? INT64_MAX : shape[0], "segment id");
  Require(std::ranges::is_sorted(segments), "the segment ids must be sorted");
  if (shape[0] < 0) shape[0] = segments.empty() ? 0 : segments.back() + 1;
  const Tensor& out = x.Allocate(0, shape);
  const int64_t width = shape.Count(1, shape.rank());
  const double nanoseconds =
      MemoryNanoseconds(out.bytes()) + static_cast<double>(std::ssize(indices) * (width + 16)) / 8;
  Dispatch(Reals{}, out.dtype(), [&]<class T> {
    ParallelFor(width > 0 ? shape[0] : 0, nanoseconds, [&](int64_t begin, int64_t end) {
      size_t last = std::ranges::lower_bound(segments, begin) - segments.begin();
      for (int64_t segment = begin; segment < end; ++segment) {
        const size_t first = last;
        while (last < segments.size() && segments[last] == segment) ++last;
        T* sum = out.data<T>() + segment * width;
        SumRows(x.in<T>(0), IntSpan(indices).subspan(first, last - first), width, sum);
        if constexpr (std::is_floating_point_v<T>) {
          if (norm == Norm::kSum || last - first < 2) continue;
          const auto divisor = static_cast<T>(Divisor(norm, last - first));
          for (int64_t j = 0; j < width; ++j) sum[j] /= divisor;
        }
      }
    });
  });
}

template <Norm kNorm>
Values SegmentGradient(Builder& b, const Call& c, const Values& gradients) {
  Values result(c.inputs.size());
  result[0] = b(fmt::format("SparseSegment{}Grad", kNormNames[static_cast<int>(kNorm)]),
                {gradients[0], c.inputs[1], c.inputs[2],
                 b("Gather", {b("Shape", {c.inputs[0]}), b.Int32(0)})});
  return result;
}

// With a second output, the first has only the rows that are used, which the second names.
void GradShape(Call& c) {
  c.ShapeOfRank(3, 0);
  SegmentShape(c);
  if (c.outputs.size() == 1) return;
  c.out(0)[0] = kUnknownDim;
  c.out(1) = Shape::OfRank(1);
}

void SpreadSegments(Context& x, Norm norm) {
  Shape shape = x.in(0).shape();
  const Ints segments = CheckedInts(x.in(2), shape[0], "segment id");
  Ints counts(shape[0]);
  for (const int64_t segment : segments) ++counts[segment];
  shape[0] = *x.in<int32_t>(3);
  Ints rows = CheckedInts(x.in(1), shape[0], "index");
  if (x.call().outputs.size() > 1) {
    std::vector<std::pair<int64_t, size_t>> sorted(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) sorted[i] = {rows[i], i};
    std::ranges::sort(sorted, {}, &std::pair<int64_t, size_t>::first);
    Ints used;
    for (const auto& [row, i] : sorted) {
      if (used.empty() || used.back() != row) used.push_back(row);
      rows[i] = std::ssize(used) - 1;
    }
    shape[0] = std::ssize(used);
    x.out(1) = Tensor::OfInts(used, x.in(1).dtype());
  }
  const Tensor& out = x.Allocate(0, shape);
  const int64_t width = shape.Count(1, shape.rank());
  const double nanoseconds =
      MemoryNanoseconds(out.bytes()) + static_cast<double>(std::ssize(rows) * width) / 8;
  Dispatch(Floats{}, out.dtype(), [&]<class T> {
    const auto spread = [&](int64_t begin, int64_t end) {
      std::fill(out.data<T>() + begin * width, out.data<T>() + end * width, 0);
      for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] < begin || rows[i] >= end) continue;
        const auto scale = static_cast<T>(1 / Divisor(norm, counts[segments[i]]));
        const T* __restrict gradient = x.in<T>(0) + segments[i] * width;
        T* __restrict sum = out.data<T>() + rows[i] * width;
        for (int64_t j = 0; j < width; ++j) sum[j] += scale * gradient[j];
      }
    };
    ParallelFor(shape[0], nanoseconds, spread, shape[0]);
  });
}

template <Norm kNorm>
constexpr Op Forward(Op op) {
  op.shape = SegmentShape;
  op.run = [](Context& x) { CombineSegments(x, kNorm); };
  op.gradient = SegmentGradient<kNorm>;
  op.traits = kAllocates | kWidensHalves;
  return op;
}

template <Norm kNorm>
constexpr Op Backward(Op op) {
  op.shape = GradShape;
  op.run = [](Context& x) { SpreadSegments(x, kNorm); };
  op.traits = kAllocates | kWidensHalves;
  return op;
}

constexpr Op kOps[] = {
    Forward<Norm::kSum>(
        {.signature = "SparseSegmentSum(data: T, indices: Tidx, segment_ids: Tsegmentids) -> "
                      "(output: T) {T: reals, Tidx: indices = int32, Tsegmentids: indices = int32, "
                      "sparse_gradient: bool = false}",
         .summary = "For each segment, the sum of the rows that its indices pick."}),
    Forward<Norm::kMean>(
        {.signature = "SparseSegmentMean(data: T, indices: Tidx, segment_ids: Tsegmentids) -> "
                      "(output: T) {T: floats, Tidx: indices = int32, Tsegmentids: indices = "
                      "int32, sparse_gradient: bool = false}",
         .summary = "For each segment, the mean of the rows that its indices pick."}),
    Forward<Norm::kSqrtN>(
        {.signature = "SparseSegmentSqrtN(data: T, indices: Tidx, segment_ids: Tsegmentids) -> "
                      "(output: T) {T: floats, Tidx: indices = int32, Tsegmentids: indices = "
                      "int32, sparse_gradient: bool = false}",
         .summary = "SparseSegmentSum, over the square root of each segment's size."}),
    Forward<Norm::kSum>(
        {.signature = "SparseSegmentSumWithNumSegments(data: T, indices: Tidx, segment_ids: "
                      "Tsegmentids, num_segments: Tnumsegments) -> (output: T) {T: reals, Tidx: "
                      "indices = int32, Tnumsegments: indices = int32, Tsegmentids: indices = "
                      "int32, sparse_gradient: bool = false}",
         .summary = "SparseSegmentSum for a given number of segments."}),
    Forward<Norm::kMean>(
        {.signature = "SparseSegmentMeanWithNumSegments(data: T, indices: Tidx, segment_ids: "
                      "Tsegmentids, num_segments: Tnumsegments) -> (output: T) {T: floats, Tidx: "
                      "indices = int32, Tnumsegments: indices = int32, Tsegmentids: indices = "
                      "int32, sparse_gradient: bool = false}",
         .summary = "SparseSegmentMean for a given number of segments."}),
    Forward<Norm::kSqrtN>(
        {.signature = "SparseSegmentSqrtNWithNumSegments(data: T, indices: Tidx, segment_ids: "
                      "Tsegmentids, num_segments: Tnumsegments) -> (output: T) {T: floats, Tidx: "
                      "indices = int32, Tnumsegments: indices = int32, Tsegmentids: indices = "
                      "int32, sparse_gradient: bool = false}",
         .summary = "SparseSegmentSqrtN for a given number of segments."}),
    Backward<Norm::kSum>(
        {.signature = "SparseSegmentSumGrad(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
                      "output_dim0: int32) -> (output: T) {T: floats, Tidx: indices = int32, "
                      "Tsegmentids: indices = int32}",
         .summary = "The gradient of SparseSegmentSum's data."}),
    Backward<Norm::kMean>(
        {.signature = "SparseSegmentMeanGrad(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
                      "output_dim0: int32) -> (output: T) {T: floats, Tidx: indices = int32, "
                      "Tsegmentids: indices = int32}",
         .summary = "The gradient of SparseSegmentMean's data."}),
    Backward<Norm::kSqrtN>(
        {.signature = "SparseSegmentSqrtNGrad(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
                      "output_dim0: int32) -> (output: T) {T: floats, Tidx: indices = int32, "
                      "Tsegmentids: indices = int32}",
         .summary = "The gradient of SparseSegmentSqrtN's data."}),
    Backward<Norm::kSum>(
        {.signature = "SparseSegmentSumGradV2(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
                      "dense_output_dim0: int32) -> (output: T, sorted_unique_indices: Tidx) {T: "
                      "floats, Tidx: indices = int32, Tsegmentids: indices = int32}",
         .summary = "SparseSegmentSumGrad for only the rows that were picked."}),
    Backward<Norm::kMean>(
        {.signature = "SparseSegmentMeanGradV2(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
                      "dense_output_dim0: int32) -> (output: T, sorted_unique_indices: Tidx) {T: "
                      "floats, Tidx: indices = int32, Tsegmentids: indices = int32}",
         .summary = "SparseSegmentMeanGrad for only the rows that were picked."}),
    Backward<Norm::kSqrtN>(
        {.signature = "SparseSegmentSqrtNGradV2(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
                      "dense_output_dim0: int32) -> (output: T, sorted_unique_indices: Tidx) {T: "
                      "floats, Tidx: indices = int32, Tsegmentids: indices = int32}",
         .summary = "SparseSegmentSqrtNGrad for only the rows that were picked."}),
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
