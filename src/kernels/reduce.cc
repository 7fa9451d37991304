#include "kernels/reduce.h"

#include <algorithm>
#include <complex>
#include <limits>

#include "core/shape.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

constexpr int kChains = 4;  // Independent sums, to hide an addition's latency.

template <class T, Reduction kKind>
struct Reducer {
  static HWY_INLINE Vec<T> Identity() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (kKind == Reduction::kMax) return Splat<T>(-kInfinity);
    return Splat<T>(kKind == Reduction::kMin ? kInfinity : kKind == Reduction::kProduct);
  }

  static HWY_INLINE Vec<T> Combine(Vec<T> total, Vec<T> x) {
    if (kKind == Reduction::kSum) return total + x;
    if (kKind == Reduction::kProduct) return total * x;
    return kKind == Reduction::kMax ? MaxOrNaN(total, x) : MinOrNaN(total, x);
  }

  static HWY_INLINE T CombineLanes(Vec<T> v) {
    if (kKind == Reduction::kSum) return SumLanes<T>(v);
    RUNNEL_UNROLL
    for (int n = 1; n < kLanes<T>; n *= 2) {
      v = Combine(hn::ConcatEven(Tag<T>(), v, v), hn::ConcatOdd(Tag<T>(), v, v));
    }
    return hn::GetLane(v);
  }

  // `count` vectors, `stride` apart.
  static HWY_INLINE Vec<T> Vectors(const T* from, int64_t count, int64_t stride, int64_t lanes) {
    Vec<T> total[kChains] = {Identity(), Identity(), Identity(), Identity()};
    for (; count >= kChains; count -= kChains) {
      RUNNEL_UNROLL
      for (int k = 0; k < kChains; ++k, from += stride)
        total[k] = Combine(total[k], LoadFirst(from, lanes));
    }
    for (; count > 0; --count, from += stride) total[0] = Combine(total[0], LoadFirst(from, lanes));
    return Combine(Combine(total[0], total[1]), Combine(total[2], total[3]));
  }

  // Rows so short that several fill a vector are first reduced to as many as do.
  static HWY_INLINE Vec<T> ShortRows(const T* from, int64_t length, int64_t inner) {
    const int64_t rows = kLanes<T> / inner;
    const int64_t whole = length / rows;
    HWY_ALIGN T partial[kLanes<T>];
    StoreAll(Vectors(from, whole, rows * inner, rows * inner), partial);
    return Combine(Vectors(partial, rows, inner, inner),
                   Vectors(from + whole * rows * inner, length % rows, inner, inner));
  }

  // `outer` blocks of `length` x `width` elements, in an array with `inner` columns.
  static void Run(const T* from, int64_t outer, int64_t length, int64_t inner, int64_t width,
                  T* to) {
    for (int64_t i = 0; i < outer; ++i, from += length * inner, to += inner) {
      if (inner > 1 && 2 * inner <= kLanes<T> && length >= 4 * kLanes<T>) {
        StoreFirst(ShortRows(from, length, inner), to, inner);
        continue;
      }
      if (inner > 1) {
        for (int64_t c = 0; c < width; c += kLanes<T>) {
          StoreFirst(Vectors(from + c, length, inner, width - c), to + c, width - c);
        }
        continue;
      }
      const int64_t whole = length / kLanes<T>;
      const Vec<T> rest = LoadFirstOr(from + whole * kLanes<T>, length % kLanes<T>, Identity());
      *to = CombineLanes(whole > 0 ? Combine(Vectors(from, whole, kLanes<T>, kLanes<T>), rest)
                                   : rest);
    }
  }
};

// The same for integers, which the compiler can vectorise since their order does not matter, and
// for complex numbers.
template <class T, Reduction kKind>
struct PlainReducer {
  static HWY_INLINE T Identity() {
    if (kKind == Reduction::kMax) return std::numeric_limits<T>::lowest();
    return kKind == Reduction::kMin ? std::numeric_limits<T>::max()
                                    : T(kKind == Reduction::kProduct);
  }

  static HWY_INLINE T Combine(T total, T x) {
    if constexpr (kKind == Reduction::kSum) return static_cast<T>(total + x);
    if constexpr (kKind == Reduction::kProduct) return static_cast<T>(total * x);
    if constexpr (kKind == Reduction::kMax) return total < x ? x : total;
    if constexpr (kKind == Reduction::kMin) return x < total ? x : total;
  }

  static HWY_INLINE void CombineRows(const T* HWY_RESTRICT from, int64_t rows, int64_t stride,
                                     int64_t width, T* HWY_RESTRICT to) {
    for (int64_t k = 0; k < rows; ++k, from += stride) {
      for (int64_t j = 0; j < width; ++j) to[j] = Combine(to[j], from[j]);
    }
  }

  static void Run(const T* HWY_RESTRICT from, int64_t outer, int64_t length, int64_t inner,
                  int64_t width, T* HWY_RESTRICT to) {
    for (int64_t i = 0; i < outer; ++i, to += inner) {
      if (inner == 1) {
        T total = Identity();
        for (int64_t k = 0; k < length; ++k) total = Combine(total, from[k]);
        *to = total;
        from += length;
        continue;
      }
      std::fill_n(to, width, Identity());
      // Short rows are first reduced several at a time, as one long one.
      constexpr int64_t kLongRow = 128;
      const int64_t rows = kLongRow / inner;
      int64_t done = 0;
      if (std::is_integral_v<T> && rows > 1 && length >= 4 * rows) {
        T partial[kLongRow];
        std::fill_n(partial, rows * inner, Identity());
        CombineRows(from, length / rows, rows * inner, rows * inner, partial);
        CombineRows(partial, rows, inner, width, to);
        done = length - length % rows;
      }
      CombineRows(from + done * inner, length - done, inner, width, to);
      from += length * inner;
    }
  }
};

template <class T, Reduction kKind>
using ReducerOf =
    std::conditional_t<std::is_floating_point_v<T>, Reducer<T, kKind>, PlainReducer<T, kKind>>;

// Complex numbers have no order.
template <class T>
auto FindReducer(Reduction kind) {
  using enum Reduction;
  if constexpr (std::is_arithmetic_v<T>) {
    if (kind == kMax) return &ReducerOf<T, kMax>::Run;
    if (kind == kMin) return &ReducerOf<T, kMin>::Run;
  }
  return kind == kSum ? &ReducerOf<T, kSum>::Run : &ReducerOf<T, kProduct>::Run;
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {
namespace {

// A long axis is first reduced in pieces that fit the first-level cache. That gives the threads
// work, and keeps the rounding error of a sum from growing with its length.
constexpr int64_t kPieceElements = 4096;
constexpr int64_t kLeastPieceLength = 32;
constexpr int64_t kStripWidth = 256;

int64_t PieceLength(int64_t inner) { return std::max(kLeastPieceLength, kPieceElements / inner); }

template <class T>
void ReduceWithRoom(Reduction kind, const AxisSplit& s, const T* input, T* out, T* room) {
  const auto reduce = RUNNEL_DISPATCH(FindReducer<T>)(kind);
  const double nanoseconds = MemoryNanoseconds(s.outer * s.length * s.inner * sizeof(T)) +
                             2.0 * static_cast<double>(s.outer);
  const int64_t piece = PieceLength(s.inner);
  if (s.length > 2 * piece) {
    const int64_t pieces = CeilDiv(s.length, piece);
    ParallelFor(s.outer * pieces, nanoseconds, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t first = i % pieces * piece;
        reduce(input + (i / pieces * s.length + first) * s.inner, 1,
               std::min(piece, s.length - first), s.inner, s.inner, room + i * s.inner);
      }
    });
    ReduceWithRoom(kind, {s.outer, pieces, s.inner}, room, out, room + s.outer * pieces * s.inner);
  } else if (s.outer * kStripWidth >= s.inner) {
    ParallelFor(s.outer, nanoseconds, [&](int64_t begin, int64_t end) {
      reduce(input + begin * s.length * s.inner, end - begin, s.length, s.inner, s.inner,
             out + begin * s.inner);
    });
  } else {
    ParallelFor(CeilDiv(s.inner, kStripWidth), nanoseconds, [&](int64_t begin, int64_t end) {
      const int64_t left = begin * kStripWidth;
      reduce(input + left, s.outer, s.length, s.inner, std::min(s.inner, end * kStripWidth) - left,
             out + left);
    });
  }
}

}  // namespace

template <class T>
void Reduce(Reduction kind, const AxisSplit& split, const T* input, T* out, Scratch& scratch) {
  if (split.outer == 0 || split.inner == 0) return;
  // Each later level needs a small fraction of the first one's room.
  const int64_t room =
      2 * split.outer * CeilDiv(split.length, PieceLength(split.inner)) * split.inner;
  ReduceWithRoom(kind, split, input, out,
                 split.length > 2 * PieceLength(split.inner) ? scratch.Get<T>(room) : nullptr);
}

template <class T>
using ReduceFunction = void(Reduction, const AxisSplit&, const T*, T*, Scratch&);
template ReduceFunction<float> Reduce;
template ReduceFunction<double> Reduce;
template ReduceFunction<int8_t> Reduce;
template ReduceFunction<int16_t> Reduce;
template ReduceFunction<int32_t> Reduce;
template ReduceFunction<int64_t> Reduce;
template ReduceFunction<uint8_t> Reduce;
template ReduceFunction<uint16_t> Reduce;
template ReduceFunction<uint32_t> Reduce;
template ReduceFunction<uint64_t> Reduce;
template ReduceFunction<std::complex<float>> Reduce;
template ReduceFunction<std::complex<double>> Reduce;

}  // namespace runnel
#endif
