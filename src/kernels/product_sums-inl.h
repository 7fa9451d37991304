// How a tile of a product's sums leaves the registers. Included once for each instruction set,
// hence the toggled guard.
#include "kernels/product.h"

#if defined(RUNNEL_KERNELS_PRODUCT_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUNNEL_KERNELS_PRODUCT_SUMS_INL_H
#undef RUNNEL_KERNELS_PRODUCT_SUMS_INL_H
#else
#define RUNNEL_KERNELS_PRODUCT_SUMS_INL_H
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// In vectors. A tile's sums, one row of the panel and one element of the left operand must fit in
// registers: 6 x 4 + 4 + 1 of 32, or 6 x 2 + 2 + 1 of 16.
inline constexpr int kWidestPanel = kVectorRegisters / 8;

// Of the result. Only a tile's last vector may reach past them.
struct Columns {
  int64_t left, count;
};

template <class T, int kRows>
HWY_INLINE void FindRows(const int64_t* offsets, int64_t stride, int64_t top, T* base,
                         T* (&rows)[kRows]) {
  if (offsets) {
    RUNNEL_UNROLL
    for (int r = 0; r < kRows; ++r) rows[r] = base + offsets[top + r];
  } else {
    base += top * stride;
    RUNNEL_UNROLL
    for (int r = 0; r < kRows; ++r, base += stride) rows[r] = base;
  }
}

// Adds a matrix that is laid out like the result.
template <class T, int kRows, int kVectors>
HWY_INLINE void AddMatrix(const Product<T>& p, int64_t top, const Columns& columns, const T* matrix,
                          Vec<T> (&sum)[kRows][kVectors]) {
  const int64_t lanes = columns.count - (kVectors - 1) * kLanes<T>;
  const T* rows[kRows];
  FindRows(p.out_offsets, p.out_stride, top, matrix + columns.left, rows);
  RUNNEL_UNROLL
  for (int r = 0; r < kRows; ++r) {
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const T* from = rows[r] + v * kLanes<T>;
      sum[r][v] = hn::Add(sum[r][v], v < kVectors - 1 ? LoadAll(from) : LoadFirst(from, lanes));
    }
  }
}

// Each case is tested once for the tile: at a depth of 16, a test for each vector adds a fifth.
template <class T, int kRows, int kVectors>
HWY_INLINE void Finish(const Product<T>& p, int64_t top, const Columns& columns,
                       Vec<T> (&sum)[kRows][kVectors]) {
  constexpr int64_t kN = kLanes<T>;
  const int64_t lanes = columns.count - (kVectors - 1) * kN;
  const Epilogue<T>& e = p.epilogue;
  const auto per_column = [&](const T* terms, int v) RUNNEL_LAMBDA {
    const T* from = terms + columns.left + v * kN;
    return v < kVectors - 1 ? LoadAll(from) : LoadFirst(from, lanes);
  };
  if (e.scale) {
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vec<T> scale = per_column(e.scale, v);
      const Vec<T> bias = e.bias ? per_column(e.bias, v) : Splat<T>(0);
      RUNNEL_UNROLL
      for (int r = 0; r < kRows; ++r) sum[r][v] = hn::MulAdd(sum[r][v], scale, bias);
    }
  } else if (e.bias) {
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vec<T> bias = per_column(e.bias, v);
      RUNNEL_UNROLL
      for (int r = 0; r < kRows; ++r) sum[r][v] = hn::Add(sum[r][v], bias);
    }
  }
  if (e.residual) AddMatrix(p, top, columns, e.residual, sum);
  T* out[kRows];
  FindRows(p.out_offsets, p.out_stride, top, p.out + columns.left, out);
  const Vec<T> low = hn::Set(Tag<T>(), e.low);
  const Vec<T> high = hn::Set(Tag<T>(), e.high);
  const auto store = [&](int64_t last_lanes) RUNNEL_LAMBDA {
    RUNNEL_UNROLL
    for (int r = 0; r < kRows; ++r) {
      RUNNEL_UNROLL
      for (int v = 0; v < kVectors; ++v)
        StoreFirst(Bound(sum[r][v], low, high), out[r] + v * kN,
                   v < kVectors - 1 ? kN : last_lanes);
    }
  };
  lanes >= kN ? store(kN) : store(lanes);
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
