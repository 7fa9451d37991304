#include "kernels/product_tiles.h"

#include <algorithm>

#include "core/shape.h"
#include "kernels/conceal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product_tiles.cc"
#include <hwy/foreach_target.h>

#include "kernels/product_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// More than 8 rows would run out of pointer registers.
constexpr int TileRows(int vectors) { return vectors == kWidestPanel ? 6 : 8; }
constexpr int64_t kShallowDepth = 64;

template <class T>
struct Strip {
  Columns columns;  // That the panel fills.
  const T* panel;
  const char* ahead;
  int64_t ahead_step;
};

// kGroup neighbouring elements, over and over.
template <int kGroup, class T>
HWY_INLINE Vec<T> Repeat(const T* from) {
  std::conditional_t<kGroup == 1, T, double> group;
  static_assert(sizeof(group) == kGroup * sizeof(T));
  std::memcpy(&group, from, sizeof(group));
  return hn::BitCast(Tag<T>(), hn::Set(Tag<decltype(group)>(), group));
}

template <int kGroup, bool kFetches, class T, int kRows, int kVectors>
HWY_INLINE void Accumulate(const Product<T>& p, int64_t top, Strip<T>& strip,
                           Vec<T> (&sum)[kRows][kVectors]) {
  const LeftOperand<T>& left = p.left;
  const T* a[kRows];
  FindRows(left.row_offsets, left.row_stride, top, left.data, a);
  const T* b = strip.panel;
  const char* ahead = strip.ahead;
  for (int64_t segment = 0; segment < left.segments; ++segment) {
    int64_t k = left.segment_offsets ? left.segment_offsets[segment] : 0;
    for (int64_t remaining = left.run; remaining > 0; remaining -= kGroup) {
      Vec<T> row[kVectors];
      RUNNEL_UNROLL
      for (int v = 0; v < kVectors; ++v) row[v] = LoadAll(b + v * kLanes<T>);
      if constexpr (kFetches &&
                    kRows * kVectors >= 10) {  // Smaller tiles have no load slot to spare.
        __builtin_prefetch(ahead, 0, 2);
        __builtin_prefetch(ahead + strip.ahead_step, 0, 2);
        ahead += 2 * strip.ahead_step;
      }
      RUNNEL_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vec<T> x = Repeat<kGroup>(a[r] + k);
        RUNNEL_UNROLL
        for (int v = 0; v < kVectors; ++v) sum[r][v] = hn::MulAdd(x, row[v], sum[r][v]);
      }
      b += kGroup * p.right.row_stride;
      k += kGroup * left.step;
    }
  }
  strip.ahead = ahead;
}

// All the whole tiles in [top, bottom). kGroup is 2 for a paired panel.
template <class T, int kGroup, int kRows, int kVectors, bool kFetches = true>
HWY_INLINE void MultiplyTiles(const Product<T>& p, int64_t top, int64_t bottom, Strip<T>& strip) {
  for (; top + kRows <= bottom; top += kRows) {
    Conceal(top);
    Vec<T> sum[kRows][kVectors];
    RUNNEL_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) sum[i / kVectors][i % kVectors] = Splat<T>(0);
    if constexpr (kGroup == 1) {
      if (p.accumulate) AddMatrix(p, top, strip.columns, p.out, sum);
      Accumulate<kGroup, kFetches>(p, top, strip, sum);
      Finish(p, top, strip.columns, sum);
    } else {
      Accumulate<kGroup, kFetches>(p, top, strip, sum);
      Vec<T> joined[kRows][(kVectors + 1) / 2];
      RUNNEL_UNROLL
      for (int r = 0; r < kRows; ++r) {
        RUNNEL_UNROLL
        for (int v = 0; v < kVectors; v += 2) {
          const Vec<T> upper = sum[r][HWY_MIN(v + 1, kVectors - 1)];
          joined[r][v / 2] = hn::Add(hn::ConcatEven(Tag<T>(), upper, sum[r][v]),
                                     hn::ConcatOdd(Tag<T>(), upper, sum[r][v]));
        }
      }
      Finish(p, top, strip.columns, joined);
    }
  }
}

// In a shallow product, the work between tiles counts. A lower tile's stores overlap better with
// the next one's arithmetic, and this copy of the loop knows that its operands are plain matrices.
// Returns the first row that it leaves.
template <class T, int kGroup, int kVectors>
HWY_NOINLINE int64_t MultiplyShallow(const Product<T>& p, int64_t top, int64_t bottom,
                                     Strip<T> strip) {
  constexpr int kRows = std::clamp(12 / kVectors, 4, TileRows(kVectors));
  constexpr int64_t kWidth = kVectors * kLanes<T> / kGroup;
  const LeftOperand<T>& left = p.left;
  if (left.row_offsets || left.segment_offsets || p.out_offsets || p.accumulate ||
      strip.columns.count < kWidth)
    return top;
  const Product<T> plain = {.left = {left.data, left.run, left.row_stride, left.step},
                            .right = p.right,
                            .out = p.out,
                            .out_stride = p.out_stride,
                            .epilogue = p.epilogue};
  strip.columns.count = kWidth;
  MultiplyTiles<T, kGroup, kRows, kVectors, false>(plain, top, bottom, strip);
  return bottom - (bottom - top) % kRows;
}

template <class T, int kGroup, int kVectors, int kRows = TileRows(kVectors)>
HWY_INLINE auto TilesOfHeight(int64_t rows) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return TilesOfHeight<T, kGroup, kVectors, kRows - 1>(rows);
  }
  return &MultiplyTiles<T, kGroup, kRows, kVectors>;
}

template <class T, int kGroup, int kVectors = kWidestPanel>
void MultiplyPanel(const Product<T>& p, int64_t top, int64_t bottom, int64_t left, const T* panel,
                   const T* ahead) {
  const int64_t columns = HWY_MIN(p.right.width, p.columns - left);
  if constexpr (kVectors > 1) {
    if (columns * kGroup <= (kVectors - 1) * kLanes<T>)
      return MultiplyPanel<T, kGroup, kVectors - 1>(p, top, bottom, left, panel, ahead);
  }
  constexpr int kRows = TileRows(kVectors);
  Strip<T> strip = {
      {left, columns}, panel, reinterpret_cast<const char*>(ahead ? ahead : panel), 0};
  if (p.left.run <= kShallowDepth * kGroup && bottom - top >= 4 * kRows)
    top = MultiplyShallow<T, kGroup, kVectors>(p, top, bottom, strip);
  const int64_t rows = bottom - top;
  if (rows == 0) return;
  const int64_t tiles = CeilDiv(rows, kRows);
  if (ahead) {
    // Spread over all the tiles, in two steps of at most a cache line for each row of the panel.
    const auto row_bytes = static_cast<int64_t>(kGroup * p.right.width * sizeof(T));
    strip.ahead_step = HWY_MIN(64, CeilDiv(row_bytes / 2, tiles));
  }
  // Heights differ by one at most, since a low tile has too few sums to hide their latency.
  const int64_t height = CeilDiv(rows, tiles);
  const int64_t middle = bottom - (tiles * height - rows) * (height - 1);
  TilesOfHeight<T, kGroup, kVectors>(height)(p, top, middle, strip);
  if (middle < bottom) TilesOfHeight<T, kGroup, kVectors>(height - 1)(p, middle, bottom, strip);
}

template <class T>
ProductTiles<T> Describe() {
  ProductTiles<T> tiles = {kLanes<T>,
                           kWidestPanel,
                           {0, TileRows(1), TileRows(2), TileRows(3), TileRows(4)},
                           MultiplyPanel<T, 1>};
  // Narrower vectors leave little to gain.
  if constexpr (std::is_same_v<T, float> && kLanes<T> >= 8)
    tiles.multiply_paired = MultiplyPanel<T, 2>;
  return tiles;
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
