// Ops that find the positions of elements.
#include <functional>

#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/indices.h"

namespace runnel {
namespace {

void RunWhere(Context& x) {
  const Tensor& in = x.in(0);
  const int rank = in.rank();
  const uint8_t* flags = in.data<uint8_t>();
  const int64_t found = in.count() - std::count(flags, flags + in.count(), 0);
  auto* out = x.Allocate(0, {found, rank}).data<int64_t>();
  if (found == 0 || rank == 0) return;
  const int64_t width = in.shape().back();
  Ints row(rank - 1);  // The position along all but the last axis, of the row at `row_start`.
  int64_t row_start = 0;
  // The offsets of a block are collected first, without a branch that would be mispredicted.
  constexpr int64_t kBlock = 512;
  int64_t offsets[kBlock];
  for (int64_t start = 0; start < in.count(); start += kBlock) {
    int64_t count = 0;
    for (int64_t i = start, end = std::min(in.count(), start + kBlock); i < end; ++i) {
      offsets[count] = i;
      count += flags[i] != 0;
    }
    for (const int64_t offset : IntSpan(offsets, count)) {
      for (; offset - row_start >= width; row_start += width) {
        for (int axis = rank - 2; ++row[axis] == in.dim(axis); --axis) row[axis] = 0;
      }
      for (const int64_t index : row) *out++ = index;
      *out++ = offset - row_start;
    }
  }
}

void UnravelShape(Call& c) {
  Require(c.shape(0).rank() <= 1, "expected a scalar or a vector of indices, got the shape {}",
          c.shape(0));
  c.out() = c.ShapeOfRank(1, 1).Append(c.shape(0).sizes());
}

void RunUnravel(Context& x) {
  const Shape shape = x.in(1).ToInts();
  if (shape.count() <= 0)
    Fail(Code::kInvalidArgument, "the dimensions {} must be positive", ListToString(shape.sizes()));
  const int64_t count = std::ssize(CheckedRows(x, x.in(0), shape.count()));
  Dispatch(Indices{}, x.out().dtype(), [&]<class T> {
    // The first row holds what the later axes leave.
    T* rest = x.out<T>();
    std::copy_n(x.in<T>(0), count, rest);
    for (int axis = shape.rank() - 1; axis > 0; --axis) {
      const auto dim = static_cast<T>(shape[axis]);
      for (int64_t i = 0; i < count; ++i) {
        const T index = rest[i];
        rest[i] = index / dim;
        rest[axis * count + i] = index % dim;
      }
    }
  });
}

void ArgShape(Call& c) {
  const Shape& in = c.ShapeOfLeastRank(0, 1);
  const std::optional<int64_t> given = c.ValueAsInt(1);
  if (!given) {
    c.out() = Shape::OfRank(in.rank() - 1);
    return;
  }
  const int axis = NormalizeAxis(*given, in.rank());
  Require(in[axis] != 0, "axis {} of the shape {} is empty", axis, in);
  c.out() = in.Removing(axis);
}

// Searches start from this rather than from the first element, and so pass over NaN as TensorFlow
// does.
template <class T, class Better>
constexpr T kWorst =
    Better()(1, 0) ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();

// Finds the best value in independent lanes, which become vectors, and then looks for it.
template <class T, class Better>
int64_t BestInRow(const T* row, int64_t length) {
  constexpr int64_t kLanes = 64 / sizeof(T);
  const auto better = [](T a, T b) { return Better()(a, b) ? a : b; };
  T best = kWorst<T, Better>;
  int64_t i = 0;
  if (length >= 2 * kLanes) {
    T lanes[kLanes];
    std::fill_n(lanes, kLanes, best);
    for (; i + kLanes <= length; i += kLanes) {
      for (int64_t k = 0; k < kLanes; ++k) lanes[k] = better(row[i + k], lanes[k]);
    }
    for (const T lane : lanes) best = better(lane, best);
  }
  for (; i < length; ++i) best = better(row[i], best);
  return best == kWorst<T, Better> ? 0 : std::find(row, row + length, best) - row;
}

template <class Better>
void RunArg(Context& x) {
  constexpr int64_t kColumns = 64;  // Searched together, if the axis is not the last.
  const AxisSplit s = SplitAround(x.in(0).shape(), NormalizeAxis(x.in(1).ToInt(), x.in(0).rank()));
  const IndexWriter out(x.out(), s.length - 1);
  const int64_t tiles = CeilDiv(s.inner, kColumns);
  Dispatch(Reals::With<bool>{}, x.in(0).dtype(), [&]<class T> {
    ParallelFor(s.outer * tiles, 0.5 * static_cast<double>(x.in(0).count()),
                [&](int64_t begin, int64_t end) {
                  for (int64_t tile = begin; tile < end; ++tile) {
                    if (s.inner == 1) {
                      out.Set(tile, BestInRow<T, Better>(x.in<T>(0) + tile * s.length, s.length));
                      continue;
                    }
                    const int64_t first = tile % tiles * kColumns;
                    const int64_t width = std::min(kColumns, s.inner - first);
                    const T* in = x.in<T>(0) + tile / tiles * s.length * s.inner + first;
                    T best[kColumns];
                    int64_t where[kColumns] = {};
                    std::fill_n(best, kColumns, kWorst<T, Better>);
                    for (int64_t i = 0; i < s.length; ++i, in += s.inner) {
                      for (int64_t k = 0; k < width; ++k) {
                        const bool wins = Better()(in[k], best[k]);
                        where[k] = wins ? i : where[k];
                        best[k] = wins ? in[k] : best[k];
                      }
                    }
                    for (int64_t k = 0; k < width; ++k)
                      out.Set(tile / tiles * s.inner + first + k, where[k]);
                  }
                });
  });
}

void BoundShape(Call& c) {
  c.out() = c.ShapeOfRank(1, 2);
  c.out()[0] = Unify({c.ShapeOfRank(0, 2)[0]}, {c.out()[0]})[0];
}

// A binary search without branches, so that the processor overlaps one with the next.
template <bool kUpper, class T>
int64_t Bound(const T* sorted, int64_t length, T value) {
  const auto precedes = [&](T other) { return kUpper ? !(value < other) : other < value; };
  if (length == 0) return 0;
  int64_t first = 0;
  for (; length > 1; length -= length / 2)
    first += precedes(sorted[first + length / 2]) * (length / 2);
  return first + precedes(sorted[first]);
}

template <bool kUpper>
void RunBound(Context& x) {
  const int64_t length = x.in(0).dim(1);
  const int64_t width = x.in(1).dim(1);
  const IndexWriter out(x.out(), length);
  Dispatch(Reals{}, x.in(0).dtype(), [&]<class T> {
    ParallelFor(x.out().count(), 20.0 * static_cast<double>(x.out().count()),
                [&](int64_t begin, int64_t end) {
                  for (int64_t row = begin / width, i = begin; i < end; ++row) {
                    const T* sorted = x.in<T>(0) + row * length;
                    for (const int64_t last = std::min(end, (row + 1) * width); i < last; ++i)
                      out.Set(i, Bound<kUpper>(sorted, length, x.in<T>(1)[i]));
                  }
                });
  });
}

constexpr Op kOps[] = {
    {.signature = "Where(input: T) -> (index: int64) {T: numbers|bool = bool}",
     .summary = "The positions of the elements that are true or not zero, one to a row. To choose "
                "between two tensors, use SelectV2.",
     .shape = [](Call& c) { c.out() = {kUnknownDim, c.shape(0).rank()}; },
     .lower = [](Builder& b, const Call& c) -> Lowered {
       if (c.dtype(0) == DType::kBool) return {};
       return b("Where", {b("NotEqual", {c.inputs[0], b.Scalar(c.inputs[0], 0)})});
     },
     .run = RunWhere,
     .traits = kAllocates | kAnyRank},
    {.signature =
         "UnravelIndex(indices: Tidx, dims: Tidx) -> (output: Tidx) {Tidx: indices = int32}",
     .summary = "The position along each axis, for offsets into a tensor of the given shape.",
     .shape = UnravelShape,
     .run = RunUnravel},
    {.signature =
         "ArgMax(input: T, dimension: Tidx) -> (output: output_type) {T: reals|quantized|bool, "
         "Tidx: indices|int16 = int32, output_type: indices|int16|uint16 = int64}",
     .summary = "The first position of the largest element along an axis.",
     .shape = ArgShape,
     .run = RunArg<std::greater<>>,
     .gradient = NoGradient,
     .traits = kWidensHalves},
    {.signature = "ArgMin(input: T, dimension: Tidx) -> (output: output_type) {T: "
                  "reals|quantized|bool, Tidx: indices = int32, output_type: indices = int64}",
     .summary = "The first position of the smallest element along an axis.",
     .shape = ArgShape,
     .run = RunArg<std::less<>>,
     .gradient = NoGradient,
     .traits = kWidensHalves},
    {.signature = "LowerBound(sorted_inputs: T, values: T) -> (output: out_type) {out_type: "
                  "indices = int32}",
     .summary = "For each value, the first place in its sorted row where it could be inserted.",
     .shape = BoundShape,
     .run = RunBound<false>,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "UpperBound(sorted_inputs: T, values: T) -> (output: out_type) {out_type: "
                  "indices = int32}",
     .summary = "For each value, the last place in its sorted row where it could be inserted.",
     .shape = BoundShape,
     .run = RunBound<true>,
     .traits = kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
