// Ops that reduce the slices of a tensor that share an id.
#include <cmath>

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

// Checks the ids, and allocates a row for each up to the last.
IntSpan SortedIds(const Context& x) {
  const IntSpan ids = CheckedRows(x, x.in(1), INT64_MAX);
  const auto drop = std::ranges::is_sorted_until(ids);
  if (drop != ids.end())
    Fail(Code::kInvalidArgument, "the segment ids must be sorted, but {} follows {}", *drop,
         drop[-1]);
  Shape shape = x.in(0).shape();
  shape[0] = ids.empty() ? 0 : ids.back() + 1;
  x.Allocate(0, shape);
  return ids;
}

template <Combine kHow, bool kMean = false>
void RunSorted(Context& x) {
  const IntSpan ids = SortedIds(x);
  const Tensor& out = x.out();
  if (out.count() == 0) return;
  const AxisSplit split = SplitAround(x.in(0).shape(), 0);
  if (kHow == kMax || kHow == kMin) {
    // Each starts from its first row, so that an empty one is zeros.
    Ints firsts(out.dim(0), -1);
    for (int64_t i = split.length - 1; i >= 0; --i) firsts[ids[i]] = i;
    GatherRows(x.in(0), split, firsts, out);
  } else {
    FillWithNeutral(kHow, out);
  }
  ScatterRows(kHow, x.in(0), ids, split.inner, out);
  if constexpr (kMean) {
    Dispatch(Numbers{}, out.dtype(), [&]<class T> {
      // A count may not fit in a small integer.
      using Count = std::conditional_t<std::is_integral_v<T>, int64_t, decltype(std::real(T()))>;
      for (int64_t first = 0, last = 0; first < split.length; first = last) {
        while (last < split.length && ids[last] == ids[first]) ++last;
        for (T& sum : out.flat<T>().subspan(ids[first] * split.inner, split.inner))
          sum = static_cast<T>(sum / static_cast<Count>(last - first));
      }
    });
  }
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
  Value* zeros = b.Cast(is_zero, DType::kInt32);
  Value* other_is_zero = b("Greater", {s.Spread(s.Reduce("Sum", zeros)), zeros});
  Value* factors = b("SelectV2", {is_zero, b.Scalar(x, 1), x});
  Value* others = b("RealDiv", {s.Spread(b("Mul", {dy[0], s.Reduce("Prod", factors)})), factors});
  return s.Result(b("SelectV2", {other_is_zero, b.Scalar(x, 0), others}));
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
     .run = RunSorted<Combine::kAdd>,
     .gradient = SumGradient,
     .traits = kSorted},
    {.signature = "SegmentMean(data: T, segment_ids: Tindices) -> (output: T) {T: numbers, "
                  "Tindices: indices}",
     .summary = "The mean of the rows with each id, or zero if none has it; the ids are sorted.",
     .shape = SortedShape,
     .run = RunSorted<Combine::kAdd, true>,
     .gradient = MeanGradient,
     .traits = kSorted},
    {.signature = "SegmentProd(data: T, segment_ids: Tindices) -> (output: T) {T: numbers, "
                  "Tindices: indices}",
     .summary = "The product of the rows with each id; the ids are sorted.",
     .shape = SortedShape,
     .run = RunSorted<Combine::kMul>,
     .gradient = ProductGradient,
     .traits = kSorted},
    {.signature =
         "SegmentMax(data: T, segment_ids: Tindices) -> (output: T) {T: reals, Tindices: indices}",
     .summary = "The maximum of the rows with each id, or zero if none has it; the ids are sorted.",
     .shape = SortedShape,
     .run = RunSorted<kMax>,
     .gradient = ExtremeGradient,
     .traits = kSorted},
    {.signature =
         "SegmentMin(data: T, segment_ids: Tindices) -> (output: T) {T: reals, Tindices: indices}",
     .summary = "The minimum of the rows with each id, or zero if none has it; the ids are sorted.",
     .shape = SortedShape,
     .run = RunSorted<kMin>,
     .gradient = ExtremeGradient,
     .traits = kSorted},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
