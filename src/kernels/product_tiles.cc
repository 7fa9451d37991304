#include "kernels/product_tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product_tiles.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// A tile's sums, one row of the panel and one element of the left operand must fit in registers:
// 6 x 4 + 4 + 1 of 32, or 6 x 2 + 2 + 1 of 16. More than 8 rows would run out of pointer registers.
constexpr int kMaxVectors = kVectorRegisters / 8;
constexpr int TileRows(int vectors) { return vectors == kMaxVectors ? 6 : 8; }

template <class T>
struct Strip {
  int64_t left;
  const T* panel;
  const char* ahead;
  int64_t ahead_step;
};

template <class T, int kRows, int kVectors>
HWY_INLINE void Accumulate(const Product<T>& p, int64_t top, Strip<T>& strip,
                           Vec<T> (&sum)[kRows][kVectors]) {
  const LeftOperand<T>& left = p.left;
  const T* a[kRows];
  RUNNEL_UNROLL
  for (int r = 0; r < kRows; ++r) {
    a[r] = left.data + (left.row_offsets ? left.row_offsets[top + r] : (top + r) * left.row_stride);
  }
  const T* b = strip.panel;
  const char* ahead = strip.ahead;
  for (int64_t segment = 0; segment < left.segments; ++segment) {
    int64_t k = left.segment_offsets ? left.segment_offsets[segment] : 0;
    for (int64_t remaining = left.run; remaining > 0; --remaining) {
      Vec<T> row[kVectors];
      RUNNEL_UNROLL
      for (int v = 0; v < kVectors; ++v) row[v] = LoadAll(b + v * kLanes<T>);
      if constexpr (kRows * kVectors >= 12) {  // Smaller tiles have no load slot to spare.
        __builtin_prefetch(ahead, 0, 2);
        __builtin_prefetch(ahead + strip.ahead_step, 0, 2);
        ahead += 2 * strip.ahead_step;
      }
      RUNNEL_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vec<T> x = hn::Set(Tag<T>(), a[r][k]);
        RUNNEL_UNROLL
        for (int v = 0; v < kVectors; ++v) sum[r][v] = hn::MulAdd(x, row[v], sum[r][v]);
      }
      b += p.right.row_stride;
      k += left.step;
    }
  }
  strip.ahead = ahead;
}

template <class T, int kRows, int kVectors>
HWY_NOINLINE void MultiplyTile(const Product<T>& p, int64_t top, Strip<T>& strip) {
  constexpr int64_t kN = kLanes<T>;
  const int64_t last_lanes = p.columns - strip.left - (kVectors - 1) * kN;
  T* const out = p.out;
  int64_t start[kRows];
  Vec<T> sum[kRows][kVectors];
  RUNNEL_UNROLL
  for (int r = 0; r < kRows; ++r) {
    start[r] = strip.left + (p.out_offsets ? p.out_offsets[top + r] : (top + r) * p.out_stride);
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v) sum[r][v] = Splat<T>(0);
  }
  if (p.accumulate) {
    RUNNEL_UNROLL
    for (int r = 0; r < kRows; ++r) {
      RUNNEL_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const T* from = out + start[r] + v * kN;
        sum[r][v] = v < kVectors - 1 ? LoadAll(from) : LoadFirst(from, last_lanes);
      }
    }
  }
  Accumulate<T, kRows, kVectors>(p, top, strip, sum);

  const Epilogue<T>& e = p.epilogue;
  if (e.scale || e.bias) {
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const int64_t column = strip.left + v * kN;
      const int64_t lanes = v < kVectors - 1 ? kN : last_lanes;
      const Vec<T> scale = e.scale ? LoadFirst(e.scale + column, lanes) : Splat<T>(1);
      const Vec<T> bias = e.bias ? LoadFirst(e.bias + column, lanes) : Splat<T>(0);
      RUNNEL_UNROLL
      for (int r = 0; r < kRows; ++r) sum[r][v] = hn::MulAdd(sum[r][v], scale, bias);
    }
  }
  if (e.residual) {
    RUNNEL_UNROLL
    for (int r = 0; r < kRows; ++r) {
      RUNNEL_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const T* from = e.residual + start[r] + v * kN;
        sum[r][v] =
            hn::Add(sum[r][v], v < kVectors - 1 ? LoadAll(from) : LoadFirst(from, last_lanes));
      }
    }
  }
  const Vec<T> low = Splat<T>(e.low);
  const Vec<T> high = Splat<T>(e.high);
  RUNNEL_UNROLL
  for (int r = 0; r < kRows; ++r) {
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      StoreFirst(Bound(sum[r][v], low, high), out + start[r] + v * kN,
                 v < kVectors - 1 ? kN : last_lanes);
    }
  }
}

template <class T, int kVectors, int kRows = TileRows(kVectors)>
HWY_INLINE void MultiplyRows(const Product<T>& p, int64_t top, int64_t bottom, Strip<T>& strip) {
  for (; bottom - top >= kRows; top += kRows) MultiplyTile<T, kRows, kVectors>(p, top, strip);
  if constexpr (kRows > 1) {
    if (top < bottom) MultiplyRows<T, kVectors, kRows - 1>(p, top, bottom, strip);
  }
}

template <class T, int kVectors = kMaxVectors>
void MultiplyPanel(const Product<T>& p, int64_t top, int64_t bottom, int64_t left, const T* panel,
                   const T* ahead) {
  if constexpr (kVectors > 1) {
    if (HWY_MIN(p.right.width, p.columns - left) <= (kVectors - 1) * kLanes<T>) {
      return MultiplyPanel<T, kVectors - 1>(p, top, bottom, left, panel, ahead);
    }
  }
  Strip<T> strip = {left, panel, reinterpret_cast<const char*>(ahead ? ahead : panel), 0};
  if (ahead) {
    // Spread over all the tiles, in two steps of at most a cache line for each row of the panel.
    const int64_t tiles = HWY_MAX(1, (bottom - top) / TileRows(kVectors));
    const auto row_bytes = static_cast<int64_t>(p.right.width * sizeof(T));
    strip.ahead_step = HWY_MIN(64, (row_bytes / 2 + tiles - 1) / tiles);
  }
  MultiplyRows<T, kVectors>(p, top, bottom, strip);
}

template <class T>
ProductTiles<T> Describe() {
  return {kLanes<T>,
          kMaxVectors,
          {0, TileRows(1), TileRows(2), TileRows(3), TileRows(4)},
          MultiplyPanel<T>};
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
const ProductTiles<T>& ProductTiles<T>::Get() {
  static const ProductTiles tiles = RUNNEL_DISPATCH(Describe<T>)();
  return tiles;
}

template struct ProductTiles<float>;
template struct ProductTiles<double>;

}  // namespace runnel
#endif
