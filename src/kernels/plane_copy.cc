#include "kernels/plane_copy.h"

#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/plane_copy.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// Each round rotates the bits of an element's index by one, so log2(lanes) rounds swap row and
// column.
template <class T>
HWY_INLINE void TransposeSquare(Vec<T> (&v)[kLanes<T>]) {
  constexpr int64_t kN = kLanes<T>;
  RUNNEL_UNROLL
  for (int round = 1; round < kN; round *= 2) {
    Vec<T> next[kN];
    RUNNEL_UNROLL
    for (int i = 0; i < kN / 2; ++i) {
      next[i] = hn::ConcatEven(Tag<T>(), v[2 * i + 1], v[2 * i]);
      next[i + kN / 2] = hn::ConcatOdd(Tag<T>(), v[2 * i + 1], v[2 * i]);
    }
    RUNNEL_UNROLL
    for (int i = 0; i < kN; ++i) v[i] = next[i];
  }
}

template <class T>
void TransposePlane(const Plane p, const T* from, T* to) {
  constexpr int64_t kN = kLanes<T>;
  for (int64_t row = 0; row < p.rows; row += kN) {
    for (int64_t column = 0; column < p.columns; column += kN) {
      const int64_t rows = p.rows - row;
      const int64_t columns = p.columns - column;
      Vec<T> v[kN];
      RUNNEL_UNROLL
      for (int i = 0; i < kN; ++i) {
        v[i] = i < columns ? LoadFirst(from + (column + i) * p.from_column_stride + row, rows)
                           : Splat<T>(0);
      }
      TransposeSquare<T>(v);
      RUNNEL_UNROLL
      for (int i = 0; i < kN; ++i) {
        if (i < rows) StoreFirst(v[i], to + (row + i) * p.to_row_stride + column, columns);
      }
    }
  }
}

template <class T, bool kFill>
void CopyRows(const Plane p, const T* from, T* to) {
  for (int64_t row = 0; row < p.rows; ++row, from += p.from_row_stride, to += p.to_row_stride) {
    const Vec<T> fill = hn::Set(Tag<T>(), kFill ? *from : 0);
    int64_t i = 0;
    for (; i + kLanes<T> <= p.columns; i += kLanes<T>)
      StoreAll(kFill ? fill : LoadAll(from + i), to + i);
    if (const int64_t left = p.columns - i)
      StoreFirst(kFill ? fill : LoadFirst(from + i, left), to + i, left);
  }
}

// Rows whose elements lie a fixed, small step apart: the compiler turns these into shuffles.
template <class T, int kStep>
void CopySteppedRows(const Plane p, const T* __restrict from, T* __restrict to) {
  for (int64_t row = 0; row < p.rows; ++row, from += p.from_row_stride, to += p.to_row_stride) {
    for (int64_t i = 0; i < p.columns; ++i) to[i] = from[i * kStep];
  }
}

// Dense rows as short as a pixel's channels.
template <class T, int kColumns>
void CopyShortRows(const Plane p, const T* from, T* to) {
  for (int64_t row = 0; row < p.rows; ++row, from += p.from_row_stride, to += p.to_row_stride)
    std::memcpy(to, from, kColumns * sizeof(T));
}

template <class T>
void CopyPlane(const Plane& p, const void* from, void* to) {
  const T* source = static_cast<const T*>(from);
  T* target = static_cast<T*>(to);
  if (p.from_column_stride == 1 && p.to_column_stride == 1) {
    if (p.columns == 2) return CopyShortRows<T, 2>(p, source, target);
    if (p.columns == 3) return CopyShortRows<T, 3>(p, source, target);
    if (p.columns == 4) return CopyShortRows<T, 4>(p, source, target);
  }
  if constexpr (sizeof(T) >= 4) {
    if (p.to_column_stride == 1 && p.columns > 1) {
      if (p.from_column_stride == 1) return CopyRows<T, false>(p, source, target);
      if (p.from_column_stride == 0) return CopyRows<T, true>(p, source, target);
      // A square costs as much as copying a quarter of its elements one by one.
      const int64_t square = HWY_MIN(p.rows, kLanes<T>) * HWY_MIN(p.columns, kLanes<T>);
      if (p.from_row_stride == 1 && 6 * square > kLanes<T> * kLanes<T>)
        return TransposePlane(p, source, target);
    }
  }
  if (p.columns < 8 && p.rows > p.columns) {  // The longer loop goes inside.
    return CopyPlaneByElement<T>({p.columns, p.rows, p.from_column_stride, p.from_row_stride,
                                  p.to_column_stride, p.to_row_stride},
                                 from, to);
  }
  if (p.to_column_stride == 1) {
    if (p.from_column_stride == 0) return CopySteppedRows<T, 0>(p, source, target);
    if (p.from_column_stride == -1) return CopySteppedRows<T, -1>(p, source, target);
    if (p.from_column_stride == 2) return CopySteppedRows<T, 2>(p, source, target);
  }
  CopyPlaneByElement<T>(p, from, to);
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

PlaneCopy BitwisePlaneCopy(int element_size) {
  switch (element_size) {
    case 1:
      return RUNNEL_DISPATCH(CopyPlane<uint8_t>);
    case 2:
      return RUNNEL_DISPATCH(CopyPlane<uint16_t>);
    case 4:
      return RUNNEL_DISPATCH(CopyPlane<uint32_t>);
    case 8:
      return RUNNEL_DISPATCH(CopyPlane<uint64_t>);
    case 16:
      return CopyPlaneByElement<std::array<uint64_t, 2>>;
    default:
      return CopyPlaneByElement<std::array<uint64_t, 3>>;
  }
}

}  // namespace runnel
#endif
