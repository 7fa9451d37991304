#include "kernels/product_skipping.h"

#include <algorithm>
#include <bit>

#include "core/buffer.h"
#include "core/shape.h"
#include "kernels/conceal.h"
#include "kernels/finiteness.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product_skipping.cc"
#include <hwy/foreach_target.h>

#include "kernels/product_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

constexpr int64_t kN = kLanes<float>;
constexpr int64_t kLine = kAlignment / sizeof(float);
// One row's sums span neighbouring panels, a band. They must be enough to hide the latency of a
// multiply-add, and fit in 16 registers.
constexpr int kMostVectors = 12;
constexpr int kFewestVectors = 4;
constexpr int kNarrowestPanel = std::min(kWidestPanel, 3);
// Every multiply-add loads its weights, so a slice of the band stays in the first-level cache, of
// 32 KB or more, while all the rows pass.
constexpr int64_t kSliceBytes = 24 << 10;

// Sums that wait for the next slice. They are on the stack, since whether a run needs them depends
// on its data, and it must not allocate.
constexpr int64_t kMostKept = 10 << 10;
// Fewer rows would wait for the weights, of which they need nearly all between them.
constexpr int64_t kFewestRows = 24;
// A single row reads only the weights that it needs. If there are more than this, they are unlikely
// to be in the cache, and fetching them in pieces takes twice as long for each.
constexpr int64_t kCachedElements = 64 << 10;
constexpr double kDensestFetchedRow = 0.5;

bool IsFetchedRow(const Product<float>& p, const Region& region) {
  return region.bottom - region.top == 1 && p.left.depth() * p.columns > kCachedElements;
}

// One bit stands for each term of a slice.
constexpr int64_t MostDepth(int64_t vectors) {
  return std::min<int64_t>(64, kSliceBytes / (vectors * kN * int64_t{sizeof(float)}) / kN * kN);
}

HWY_INLINE uint64_t FindNonzeros(const float* from, int64_t count) {
  uint64_t all = 0;
  for (int64_t i = 0; i < count; i += kN) {
    const auto zero = hn::Eq(LoadFirst(from + i, count - i), Splat<float>(0));
    std::conditional_t<kN == 8, uint8_t, uint16_t> bits = 0;
    hn::StoreMaskBits(Tag<float>(), zero, reinterpret_cast<uint8_t*>(&bits));
    all |= uint64_t{static_cast<decltype(bits)>(~bits)} << i;
  }
  return all;
}

// Some of the depth of one band.
struct Slice {
  Columns columns;
  const float* left;  // For a row whose offset is zero.
  const float* right;
  int64_t depth;
  bool first, last;
  const float* ahead;  // The next one's `right`.
};

// `kept` holds the sums from one slice to the next.
template <int kPanelVectors, int kVectors>
HWY_NOINLINE void MultiplySlice(const Product<float>& p, int64_t top, int64_t bottom,
                                const Slice slice, float* kept) {
  constexpr int kPanels = (kVectors + kPanelVectors - 1) / kPanelVectors;
  const int64_t row_stride = p.right.row_stride;
  const int64_t panel_stride = p.right.panel_stride;
  const auto row_at = [&](int64_t row) RUNNEL_LAMBDA {
    const float* found[1];
    FindRows(p.left.row_offsets, p.left.row_stride, HWY_MIN(row, bottom - 1), slice.left, found);
    return found[0];
  };
  const bool fetching = row_stride == p.right.width && bottom - top > 1;
  const int64_t fetches = fetching ? CeilDiv(slice.depth * row_stride / kLine, bottom - top) : 0;
  const float* ahead = slice.ahead;
  // A row's loop ends where no predictor can tell. Known a row early, the end costs little.
  uint64_t coming = FindNonzeros(row_at(top), slice.depth);
  for (int64_t row = top; row < bottom; ++row, kept += kVectors * kN) {
    const float* a = row_at(row);
    uint64_t terms = std::exchange(coming, FindNonzeros(row_at(row + 1), slice.depth));
    for (int64_t k = 0; k < MostDepth(kVectors); k += kLine)
      __builtin_prefetch(row_at(row + 2) + k);
    for (int64_t i = 0; i < fetches; ++i, ahead += kLine) {
      RUNNEL_UNROLL
      for (int panel = 0; panel < kPanels; ++panel)
        __builtin_prefetch(ahead + panel * panel_stride, 0, 2);
    }
    Vec<float> sum[1][kVectors];
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v)
      sum[0][v] = slice.first ? Splat<float>(0) : LoadAll(kept + v * kN);
    for (; terms != 0; terms &= terms - 1) {
      const int64_t k = std::countr_zero(terms);
      const Vec<float> x = hn::Set(Tag<float>(), a[k]);
      const float* b = slice.right + k * row_stride;
      RUNNEL_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if (v % kPanelVectors == 0) {
          if (v > 0) b += panel_stride;
          Conceal(b);
        }
        sum[0][v] = hn::MulAdd(x, LoadAll(b + v % kPanelVectors * kN), sum[0][v]);
      }
    }
    if (slice.last) {
      Finish(p, row, slice.columns, sum);
    } else {
      RUNNEL_UNROLL
      for (int v = 0; v < kVectors; ++v) StoreAll(sum[0][v], kept + v * kN);
    }
  }
}

template <int kPanelVectors, int kVectors = kMostVectors>
auto SliceFunction(int64_t vectors) {
  if constexpr (kVectors > kFewestVectors) {
    if (vectors < kVectors) return SliceFunction<kPanelVectors, kVectors - 1>(vectors);
  }
  return &MultiplySlice<kPanelVectors, kVectors>;
}

// Terms of equal depth, as nearly as whole vectors allow.
int64_t SliceDepth(int64_t run, int64_t vectors) {
  return RoundUp(CeilDiv(run, CeilDiv(run, MostDepth(vectors))), kN);
}

// Fetches the rows of a slice, from `weights` on, that the band's one row of `values` needs.
void FetchNeeded(const Product<float>& p, const Region& band, const float* values, int64_t depth,
                 const float* weights) {
  const float* row[1];
  FindRows(p.left.row_offsets, p.left.row_stride, band.top, values, row);
  for (uint64_t terms = FindNonzeros(row[0], depth); terms != 0; terms &= terms - 1) {
    const float* from = weights + std::countr_zero(terms) * p.right.row_stride;
    for (int64_t j = band.left; j < band.right; j += p.right.width, from += p.right.panel_stride) {
      for (int64_t i = 0; i < p.right.width; i += kLine) __builtin_prefetch(from + i, 0, 2);
    }
    asm volatile("");  // GCC drops calls of a function that only prefetches.
  }
}

void MultiplyBand(const Product<float>& p, const Region& band, const float* after) {
  const Panels<float>& right = p.right;
  const LeftOperand<float>& left = p.left;
  const int64_t vectors = CeilDiv(band.right - band.left, kN);
  const auto multiply = right.width == kWidestPanel * kN ? SliceFunction<kWidestPanel>(vectors)
                                                         : SliceFunction<kNarrowestPanel>(vectors);
  alignas(kAlignment) float kept[kMostKept];
  const int64_t step = SliceDepth(left.run, vectors);
  const float* b = right.data + band.left / right.width * right.panel_stride;
  for (int64_t segment = 0; segment < left.segments; ++segment) {
    const float* a = left.data + (left.segment_offsets ? left.segment_offsets[segment] : 0);
    for (int64_t k = 0; k < left.run; k += step) {
      const int64_t depth = std::min(step, left.run - k);
      const bool last = segment + 1 == left.segments && k + depth == left.run;
      const float* below = b + depth * right.row_stride;
      if (IsFetchedRow(p, band))
        FetchNeeded(p, band, a + k + depth, std::min(step, left.run - k - depth), below);
      multiply(p, band.top, band.bottom,
               {.columns = {band.left, band.right - band.left},
                .left = a + k,
                .right = std::exchange(b, below),
                .depth = depth,
                .first = segment + k == 0,
                .last = last,
                .ahead = last ? after : below},
               kept);
    }
  }
}

// The share of nonzeros in the rows, from a sample that runs along their diagonal.
double Density(const LeftOperand<float>& left, int64_t top, int64_t bottom) {
  // Enough to be within 3%, as a rule. If the first few have no zero, the rest will have too few.
  constexpr int64_t kSamples = 256 / kN;
  constexpr int64_t kFirstFew = 32;
  int64_t nonzeros = 0;
  for (int64_t i = 0; i < kSamples; ++i) {
    const auto along = [&](int64_t length) { return length * i / kSamples; };
    const float* row[1];
    FindRows(left.row_offsets, left.row_stride, top + along(bottom - top), left.data, row);
    const int64_t segment = left.segment_offsets ? left.segment_offsets[along(left.segments)] : 0;
    nonzeros += std::popcount(FindNonzeros(row[0] + segment + along(left.run - kN + 1), kN));
    if ((i + 1) * kN == kFirstFew && nonzeros == kFirstFew) return 1;
  }
  return static_cast<double>(nonzeros) / (kSamples * kN);
}

// The time of a band, as a share of what it takes in tiles. Counted in multiply-adds.
double RelativeTime(double density, int64_t run, int64_t band_vectors) {
  // Zen 4 takes a 512-bit vector in two halves.
  const double per_cycle = HWY_TARGET == HWY_AVX3 && __builtin_cpu_is("amdfam19h") ? 1 : 2;
  const auto vectors = static_cast<double>(band_vectors);
  // Cores that do two in a cycle can barely load as fast. Each sum waits four cycles for the last.
  const double term = std::max((per_cycle > 1 ? 1.2 : 1) * (vectors + 1), 4.5 * per_cycle);
  const auto depth = static_cast<double>(std::min(run, SliceDepth(run, band_vectors)));
  return (density * term + (5 * vectors + 12 * per_cycle) / depth) / vectors;
}

bool SkipZeros(const Product<float>& p, const Region& region, const float* after) {
  const Panels<float>& right = p.right;
  const int64_t columns = region.right - region.left;
  if (columns <= (kFewestVectors - 1) * kN || right.width < kNarrowestPanel * kN || p.left.run < kN)
    return false;
  const int64_t rows = region.bottom - region.top;
  if (rows > 1 && rows < kFewestRows) return false;
  const double density = Density(p.left, region.top, region.bottom);
  if (density == 1 || (IsFetchedRow(p, region) && density > kDensestFetchedRow)) return false;
  const int64_t panels = CeilDiv(columns, right.width);
  const int64_t bands = CeilDiv(panels, kMostVectors * kN / right.width);
  if (RelativeTime(density, p.left.run, CeilDiv(columns, bands * kN)) > 1 ||
      !right.finiteness->Holds())
    return false;
  const int64_t first = region.left / right.width;
  for (int64_t band = 0; band < bands; ++band) {
    // The last panel may be narrow, so later bands get the spare ones.
    const int64_t begin = first + panels * band / bands;
    const int64_t end = first + panels * (band + 1) / bands;
    const int64_t parts = CeilDiv(rows, kMostKept / ((end - begin) * right.width));
    for (int64_t part = 0; part < parts; ++part) {
      MultiplyBand(p,
                   {region.top + rows * part / parts, region.top + rows * (part + 1) / parts,
                    begin * right.width, std::min(region.right, end * right.width)},
                   band + 1 < bands ? right.data + end * right.panel_stride : after);
    }
  }
  return true;
}

#else

// Narrower vectors leave little to gain.
bool SkipZeros(const Product<float>& /*p*/, const Region& /*region*/, const float* /*after*/) {
  return false;
}

#endif

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

bool MultiplySkippingZeros(const Product<float>& product, const Region& region,
                           const float* after) {
  return product.right.finiteness && !product.right.paired && product.left.step == 1 &&
         !product.accumulate && RUNNEL_DISPATCH(SkipZeros)(product, region, after);
}

}  // namespace runnel
#endif
