// Ops that move slices by index.
#include <cstring>

#include "ops/family.h"

namespace runnel {
namespace {

struct GatherAxes {
  int batch, axis;
};

GatherAxes AxesOf(const Call& c, int64_t axis) {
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

void GatherShape(Call& c) {
  const std::optional<int64_t> given = c.ValueAsInt(2);
  if (!given) return;
  const auto [batch, axis] = AxesOf(c, *given);
  const Shape& params = c.shape(0);
  const Shape& indices = c.shape(1);
  Unify(params.Slice(0, batch), indices.Slice(0, batch));
  c.out() = params.Slice(0, axis)
                .Append(indices.Slice(batch).sizes())
                .Append(params.Slice(axis + 1).sizes());
}

template <class T, class Index>
Kernel GatherKernel(const Call& c) {
  const GatherAxes axes = AxesOf(c, c.value(2)->ToInt());
  const AxisSplit s = SplitAround(c.shape(0), axes.axis);
  const int64_t blocks_per_batch = c.shape(0).Count(axes.batch, axes.axis);
  const int64_t count = c.shape(1).Count(axes.batch, c.shape(1).rank());
  const double nanoseconds = MemoryNanoseconds(2 * c.out().count() * sizeof(T)) +
                             2.0 * static_cast<double>(s.outer * count);
  return [=](Context& x) {
    ParallelFor(s.outer * count, nanoseconds, [&](int64_t begin, int64_t end) {
      T* to = x.out<T>() + begin * s.inner;
      for (int64_t block = begin / count; block * count < end; ++block) {
        const Index* indices = x.in<Index>(1) + block / blocks_per_batch * count;
        const T* from = x.in<T>(0) + block * s.length * s.inner;
        const int64_t last = std::min(count, end - block * count);
        for (int64_t i = std::max<int64_t>(0, begin - block * count); i < last;
             ++i, to += s.inner) {
          const int64_t index = indices[i];
          Require(index >= 0 && index < s.length, "the index {} is outside [0, {})", index,
                  s.length);
          if (s.inner == 1) {
            *to = from[index];
          } else {
            std::copy_n(from + index * s.inner, s.inner, to);
          }
        }
      }
    });
  };
}

Kernel PrepareGather(const Call& c) {
  return DispatchStorage(c.dtype(0), [&]<class T> {
    return Dispatch(Indices{}, c.dtype(1), [&]<class Index> { return GatherKernel<T, Index>(c); });
  });
}

void GatherNdShape(Call& c) {
  const Shape& indices = c.ShapeOfLeastRank(1, 1);
  if (indices.back() < 0) return;
  Require(indices.back() <= c.shape(0).rank(), "cannot apply {} indices to the shape {}",
          indices.back(), c.shape(0));
  c.out() = indices.Slice(0, indices.rank() - 1)
                .Append(c.shape(0).Slice(static_cast<int>(indices.back())).sizes());
}

void RunGatherNd(Context& x) {
  const Shape& shape = x.in(0).shape();
  const auto depth = static_cast<int>(x.in(1).shape().back());
  const int64_t size = shape.Count(depth, shape.rank());
  const bool ignore = x.call().String("bad_indices_policy") == "IGNORE";
  const Ints indices = x.in(1).ToInts();
  DispatchStorage(x.in(0).dtype(), [&]<class T> {
    for (int64_t i = 0; i < x.out().count() / size; ++i) {
      const IntSpan index = IntSpan(indices).subspan(i * depth, depth);
      int64_t offset = 0;
      for (int axis = 0; axis < depth && offset >= 0; ++axis) {
        offset =
            index[axis] >= 0 && index[axis] < shape[axis] ? offset * shape[axis] + index[axis] : -1;
      }
      if (offset >= 0) {
        std::copy_n(x.in<T>(0) + offset * size, size, x.out<T>() + i * size);
      } else {
        if (!ignore)
          Fail(Code::kInvalidArgument, "the index {} is outside the shape {}", ListToString(index),
               shape);
        std::fill_n(x.out<T>() + i * size, size, T{});
      }
    }
  });
}

void DynamicStitchShape(Call& c) {
  const int count = c.arity() / 2;
  Require(count > 0, "there is nothing to stitch");
  Shape element = Shape::Unknown();
  for (int i = 0; i < count; ++i) {
    const int rank = c.shape(i).rank();
    const Shape& data = c.ShapeOfLeastRank(count + i, rank);
    Unify(data.Slice(0, rank), c.shape(i));
    element = Unify(element, data.Slice(rank));
  }
  c.out() = element.Inserting(0, kUnknownDim);
}

void RunDynamicStitch(Context& x) {
  const int count = x.call().arity() / 2;
  Shape shape = x.call().out();
  shape[0] = 0;
  for (int i = 0; i < count; ++i) {
    for (const int32_t index : x.in(i).flat<int32_t>()) {
      Require(index >= 0, "the index {} is negative", index);
      shape[0] = std::max(shape[0], int64_t{index} + 1);
    }
  }
  x.out() = Tensor::Zeros(x.call().out_dtype(), shape);
  const int64_t size = shape.Count(1, shape.rank());
  for (int i = 0; i < count; ++i) {
    for (int64_t k = 0; const int32_t index : x.in(i).flat<int32_t>())
      CopyElements(x.in(count + i), k++ * size, x.out(), index * size, size);
  }
}

void SegmentSumShape(Call& c) {
  const int rank = c.shape(1).rank();
  Unify(c.ShapeOfLeastRank(0, rank).Slice(0, rank), c.shape(1));
  c.out() = Unify(c.ValueAsShape(2), Shape::OfRank(1)).Append(c.shape(0).Slice(rank).sizes());
}

void RunSegmentSum(Context& x) {
  const int64_t segments = x.out().dim(0);
  const int64_t width = x.out().count() / segments;
  Dispatch(Reals{}, x.in(0).dtype(), [&]<class T> {
    std::ranges::fill(x.out().flat<T>(), T{0});
    const T* row = x.in<T>(0);
    for (const int64_t segment : x.in(1).ToInts()) {
      Require(segment < segments, "the segment {} is outside [0, {})", segment, segments);
      if (segment >= 0)
        std::transform(row, row + width, x.out<T>() + segment * width, x.out<T>() + segment * width,
                       std::plus<T>());
      row += width;
    }
  });
}

constexpr Op kOps[] = {
    {.signature =
         "UnsortedSegmentSum(data: T, segment_ids: Tindices, num_segments: Tnumsegments) -> "
         "(output: T) {T: numbers, Tindices: indices|int16, Tnumsegments: indices = int32}",
     .summary = "Adds each slice to the row that its id names; a negative id drops it.",
     .shape = SegmentSumShape,
     .run = RunSegmentSum},
    {.signature = "GatherV2(params: Tparams, indices: Tindices, axis: Taxis) -> (output: Tparams) "
                  "{batch_dims: int = 0, Tindices: indices|int16, Taxis: indices}",
     .summary = "The slices at the given indices of an axis.",
     .shape = GatherShape,
     .prepare = PrepareGather},
    {.signature = "Gather(params: Tparams, indices: Tindices) -> (output: Tparams) "
                  "{validate_indices: bool = true, Tindices: indices}",
     .summary = "GatherV2 along the first axis.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("GatherV2", {c.inputs[0], c.inputs[1], b.Int32(0)});
     }},
    {.signature = "GatherNd(params: Tparams, indices: Tindices) -> (output: Tparams) {Tindices: "
                  "indices|int16, bad_indices_policy: string = ''}",
     .summary = "The slices at the given positions over several leading axes.",
     .shape = GatherNdShape,
     .run = RunGatherNd},
    {.signature = "DynamicStitch(indices: N*int32, data: N*T) -> (merged: T)",
     .summary = "Puts slices of several tensors at the given rows of one; the last write wins.",
     .shape = DynamicStitchShape,
     .run = RunDynamicStitch,
     .traits = kAllocates},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
