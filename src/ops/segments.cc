// Ops that reduce the slices of a tensor that share an id.
#include <cmath>
#include <numeric>

#include "core/half.h"
#include "kernels/strided_copy.h"
#include "ops/family.h"
#include "ops/indices.h"

namespace runnel {
namespace {

constexpr Combine kMax = Combine::kMaxOrNaN;
constexpr Combine kMin = Combine::kMinOrNaN;

// Fills `out` with the value that combining leaves no trace of.
void FillWithNeutral(Combine how, const Tensor& out) {
  if (how == Combine::kAdd) return FillWithZeros(out);
  const Tensor neutral = Tensor::Scalar(out.dtype(), 1);
  if (how != Combine::kMul) {
    Dispatch(Reals::With<Half, Bfloat16>{}, out.dtype(), [&]<class T> {
      if constexpr (std::is_arithmetic_v<T>) {
        using Limits = std::numeric_limits<T>;
        *neutral.data<T>() = how == kMax ? Limits::lowest() : Limits::max();
      } else {
        *neutral.data<T>() = T(how == kMax ? -INFINITY : INFINITY);
        --neutral.data<T>()->bits;  // The last finite value before it.
      }
    });
  }
  FillWith(neutral, out);
}

void UnsortedShape(Call& c) {
  Require(c.shape(2).rank() <= 0 || c.shape(2).count() == 1, "num_segments must be one number");
  const Shape count = Unify(c.ValueAsShape(2), Shape::OfRank(1));
  const int rank = c.shape(1).rank();
  if (rank < 0 || !c.shape(0).has_rank()) return;
  Unify(c.ShapeOfLeastRank(0, rank).Slice(0, rank), c.shape(1));
  c.out() = c.shape(0).Slice(rank).Inserting(0, count[0]);
}

template <Combine kHow>
void RunUnsorted(Context& x) {
  const Tensor& out = x.out();
  FillWithNeutral(kHow, out);
  ScatterRows(kHow, x.in(0), CheckedRows(x, x.in(1), out.dim(0), true), out.count() / out.dim(0),
              out);
}

void SortedShape(Call& c) {
  Unify(c.ShapeOfRank(1, 1), {c.ShapeOfLeastRank(0, 1)[0]});
  c.out() = c.shape(0);
  c.out()[0] = kUnknownDim;
}

// For each id up to the last, the first row that has it or a later one; and then the number of
// rows.
template <class Index>
Ints SegmentStarts(std::span<const Index> ids) {
  if (ids.empty()) return {0};
  int drops = 0;
  for (size_t i = 1; i < ids.size(); ++i) drops |= ids[i] < ids[i - 1];
  Require(drops == 0 && ids[0] >= 0, "the segment ids must be sorted and not negative");
  Ints starts(AddDims(ids.back(), 2));
  for (auto run = ids.begin(); run != ids.end();) {
    // Gallops to the end of the run.
    const Index id = *run;
    int64_t step = 1;
    for (; step < ids.end() - run && run[step] == id; step *= 2) run += step;
    for (; step > 0; step /= 2) run += step < ids.end() - run && run[step] == id ? step : 0;
    starts[id + int64_t{1}] = ++run - ids.begin();
  }
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin(), std::ranges::max);
  return starts;
}

template <class T>
void ReduceSegment(Reduction kind, bool mean, const T* rows, int64_t length, std::span<T> out) {
  if (length == 0) {
    std::ranges::fill(out, T(kind == Reduction::kProduct));
  } else if (length == 1) {
    std::copy_n(rows, out.size(), out.data());
  } else {
    Reduce(kind, {1, length, std::ssize(out)}, rows, out.data(), Scratch::OfThread());
    if (!mean) return;
    // A length may not fit in a small integer.
    using Length = std::conditional_t<std::is_integral_v<T>, int64_t, decltype(std::real(T()))>;
    for (T& sum : out) sum = static_cast<T>(sum / static_cast<Length>(length));
  }
}

void ReduceSorted(const Context& x, Reduction kind, bool mean = false) {
  const Ints starts = Dispatch(Indices{}, x.in(1).dtype(), [&]<class Index> {
    return SegmentStarts<Index>(x.in(1).flat<Index>());
  });
  Shape shape = x.in(0).shape();
  shape[0] = std::ssize(starts) - 1;
  const int64_t width = shape.Count(1, shape.rank());
  const Tensor& out = x.Allocate(0, shape);
  const double nanoseconds =
      MemoryNanoseconds(x.in(0).bytes()) + 20.0 * static_cast<double>(shape[0]);
  Dispatch(Numbers{}, out.dtype(), [&]<class T> {
    ParallelFor(shape[0], nanoseconds, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        ReduceSegment(kind, mean, x.in<T>(0) + starts[i] * width, starts[i + 1] - starts[i],
                      out.flat<T>().subspan(i * width, width));
      }
    });
  });
}

// The parts of gradients, for a call with sorted or unsorted ids.
struct Segments {
  Builder& b;
  const Call& c;

  bool sorted() const { return c.arity() == 2; }
  Value* Reduce(const std::string& kind, Value* data) const {
    Values inputs = c.inputs;
    inputs[0] = data;
    return b((sorted() ? "Segment" : "UnsortedSegment") + kind, std::move(inputs));
  }
  // For each slice of the data, its segment's row; zeros if it was dropped.
  Value* Spread(Value* rows) const {
    if (sorted()) return b("Gather", {rows, c.inputs[1]});
    return b("GatherNd", {rows, b("ExpandDims", {c.inputs[1], b.Int32(-1)})},
             {{"bad_indices_policy", "IGNORE"}});
  }
  Values Result(Value* gradient) const {
    Values gradients(c.arity());
    gradients[0] = gradient;
    return gradients;
  }
};

Values SumGradient(Builder& b, const Call& c, const Values& dy) {
  const Segments s = {b, c};
  return s.Result(s.Spread(dy[0]));
}

Values MeanGradient(Builder& b, const Call& c, const Values& dy) {
  const Segments s = {b, c};
  return s.Result(s.Spread(b("DivNoNan", {dy[0], s.Reduce("Sum", b("OnesLike", {c.inputs[0]}))})));
}

// All who tie for an extreme share its gradient equally.
Values ExtremeGradient(Builder& b, const Call& c, const Values& dy) {
  const Segments s = {b, c};
  Value* wins = b("Equal", {c.inputs[0], s.Spread(c.outputs[0])});
  Value* share = b("DivNoNan", {dy[0], s.Reduce("Sum", b.Cast(wins, c.dtype(0)))});
  return s.Result(b("SelectV2", {wins, s.Spread(share), b.Scalar(share, 0)}));
}

// The product of the others in a segment, found without dividing by zero.
Values ProductGradient(Builder& b, const Call& c, const Values& dy) {
  const Segments s = {b, c};
  Value* x = c.inputs[0];
  Value* is_zero = b("Equal", {x, b.Scalar(x, 0)});
  Value* zeros = s.Reduce("Sum", b.Cast(is_zero, DType::kInt32));
  Value* factors = b("SelectV2", {is_zero, b.Scalar(x, 1), x});
  Value* others = b("SelectV2", {is_zero, s.Spread(s.Reduce("Prod", factors)),
                                 b("RealDiv", {s.Spread(c.outputs[0]), factors})});
  Value* live = b("SelectV2", {b("Greater", {zeros, b.Int32(1)}), b.Scalar(x, 0), dy[0]});
  return s.Result(b("Mul", {s.Spread(live), others}));
}

constexpr uint32_t kSorted = kAllocates | kWidensHalves;

constexpr Op kOps[] = {
    {.signature =
         "UnsortedSegmentSum(data: T, segment_ids: Tindices, num_segments: Tnumsegments) -> "
         "(output: T) {T: numbers, Tindices: indices|int16, Tnumsegments: indices = int32}",
     .summary = "Adds each slice to the row that its id names; a negative id drops it.",
     .shape = UnsortedShape,
     .run = RunUnsorted<Combine::kAdd>,
     .gradient = SumGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "UnsortedSegmentProd(data: T, segment_ids: Tindices, num_segments: Tnumsegments) "
                  "-> (output: T) {T: numbers, Tindices: indices, Tnumsegments: indices = int32}",
     .summary = "The product of the slices with each id; a negative id drops a slice.",
     .shape = UnsortedShape,
     .run = RunUnsorted<Combine::kMul>,
     .gradient = ProductGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "UnsortedSegmentMax(data: T, segment_ids: Tindices, num_segments: Tnumsegments) "
                  "-> (output: T) {T: reals, Tindices: indices, Tnumsegments: indices = int32}",
     .summary =
         "The maximum of the slices with each id, or the lowest finite value if none has it.",
     .shape = UnsortedShape,
     .run = RunUnsorted<kMax>,
     .gradient = ExtremeGradient,
     .traits = kAnyRank},
    {.signature = "UnsortedSegmentMin(data: T, segment_ids: Tindices, num_segments: Tnumsegments) "
                  "-> (output: T) {T: reals, Tindices: indices, Tnumsegments: indices = int32}",
     .summary =
         "The minimum of the slices with each id, or the highest finite value if none has it.",
     .shape = UnsortedShape,
     .run = RunUnsorted<kMin>,
     .gradient = ExtremeGradient,
     .traits = kAnyRank},
    {.signature = "SegmentSum(data: T, segment_ids: Tindices) -> (output: T) {T: numbers, "
                  "Tindices: indices}",
     .summary = "The sum of the rows with each id; the ids are sorted.",
     .shape = SortedShape,
     .run = [](Context& x) { ReduceSorted(x, Reduction::kSum); },
     .gradient = SumGradient,
     .traits = kSorted},
    {.signature = "SegmentMean(data: T, segment_ids: Tindices) -> (output: T) {T: numbers, "
                  "Tindices: indices}",
     .summary = "The mean of the rows with each id, or zero if none has it; the ids are sorted.",
     .shape = SortedShape,
     .run = [](Context& x) { ReduceSorted(x, Reduction::kSum, true); },
     .gradient = MeanGradient,
     .traits = kSorted},
    {.signature = "SegmentProd(data: T, segment_ids: Tindices) -> (output: T) {T: numbers, "
                  "Tindices: indices}",
     .summary = "The product of the rows with each id; the ids are sorted.",
     .shape = SortedShape,
     .run = [](Context& x) { ReduceSorted(x, Reduction::kProduct); },
     .gradient = ProductGradient,
     .traits = kSorted},
    {.signature =
         "SegmentMax(data: T, segment_ids: Tindices) -> (output: T) {T: reals, Tindices: indices}",
     .summary = "The maximum of the rows with each id, or zero if none has it; the ids are sorted.",
     .shape = SortedShape,
     .run = [](Context& x) { ReduceSorted(x, Reduction::kMax); },
     .gradient = ExtremeGradient,
     .traits = kSorted},
    {.signature =
         "SegmentMin(data: T, segment_ids: Tindices) -> (output: T) {T: reals, Tindices: indices}",
     .summary = "The minimum of the rows with each id, or zero if none has it; the ids are sorted.",
     .shape = SortedShape,
     .run = [](Context& x) { ReduceSorted(x, Reduction::kMin); },
     .gradient = ExtremeGradient,
     .traits = kSorted},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
