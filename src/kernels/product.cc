#include "kernels/product.h"

#include <algorithm>

#include "core/buffer.h"
#include "core/shape.h"
#include "core/thread_pool.h"
#include "kernels/plane_copy.h"
#include "kernels/product_skipping.h"
#include "kernels/product_tiles.h"

namespace runnel {
namespace {

// A block of left rows with their results, the current panel and the next one share the
// second-level cache, which has 512 KB to 2 MB.
constexpr int64_t kRowBlockBytes = 256 << 10;
constexpr int64_t kPanelBytes = 256 << 10;
// Enough tiles to pay for bringing in a panel.
constexpr int64_t kLeastBlockRows = 48;
// A paired panel, of up to 32 floats, cannot be taken in slices.
constexpr int64_t kMostPairedDepth = kPanelBytes / 128;

template <class T>
int64_t TileRows(const Product<T>& product) {
  const ProductTiles<T>& tiles = ProductTiles<T>::Get();
  return tiles.rows[product.right.width * (1 + product.right.paired) / tiles.lanes];
}

// One row takes as long as reading the panels does. A recurrent network reads the same ones at each
// turn, so begin at the end that is still in the first-level cache.
template <class T>
void MultiplyRow(const Product<T>& p, const Region& region) {
  thread_local const T* last_read = nullptr;
  const ProductTiles<T>& tiles = ProductTiles<T>::Get();
  const Panels<T>& right = p.right;
  const auto multiply = right.paired ? tiles.multiply_paired : tiles.multiply;
  const int64_t first = region.left / right.width;
  const int64_t last = (region.right - 1) / right.width;
  const bool backwards = last_read == right.data + last * right.panel_stride;
  last_read = right.data + (backwards ? first : last) * right.panel_stride;
  // Another core may hold the residual, and one row has no arithmetic to hide the wait.
  const T* residual = p.out_offsets ? nullptr : p.epilogue.residual;
  for (int64_t j = region.left; residual && j < region.right; j += kAlignment / sizeof(T))
    __builtin_prefetch(residual + region.top * p.out_stride + j, 0, 2);
  for (int64_t i = first; i <= last; ++i) {
    const int64_t panel = backwards ? first + last - i : i;
    multiply(p, region.top, region.bottom, panel * right.width,
             right.data + panel * right.panel_stride, nullptr);
  }
}

// All of the product's depth over `region`, one panel after another. Each fetches the next, and
// the last fetches `after`.
template <class T>
void MultiplyPanels(const Product<T>& p, const Region& region, const T* after) {
  if (p.rows == 1 && region.right - region.left > p.right.width) return MultiplyRow(p, region);
  const ProductTiles<T>& tiles = ProductTiles<T>::Get();
  const Panels<T>& right = p.right;
  const auto multiply = right.paired ? tiles.multiply_paired : tiles.multiply;
  const bool packed = right.row_stride == right.width;
  const T* panel = right.data + region.left / right.width * right.panel_stride;
  for (int64_t left = region.left; left < region.right; left += right.width) {
    const T* next = left + right.width < region.right ? panel + right.panel_stride : after;
    multiply(p, region.top, region.bottom, left, panel, packed ? next : nullptr);
    panel = next;
  }
}

// A product whose panels would overflow the cache is taken in slices of at most `most` depth.
template <class T>
void MultiplyInSlices(const Product<T>& p, const Region& region, int64_t most, const T* after) {
  const bool by_segment = p.left.segments > 1;
  const int64_t unit = by_segment ? p.left.run : 1;
  const int64_t units = p.left.depth() / unit;
  const int64_t step = CeilDiv(units, CeilDiv(p.left.depth(), most));
  for (int64_t first = 0; first < units; first += step) {
    Product<T> slice = p;
    const int64_t count = std::min(step, units - first);
    if (by_segment) {
      slice.left.segment_offsets += first;
      slice.left.segments = count;
    } else {
      slice.left.data += first * p.left.step;
      slice.left.run = count;
    }
    slice.right.data += first * unit * p.right.row_stride;
    slice.accumulate |= first > 0;
    const bool last = first + count == units;
    if (!last) slice.epilogue = {};
    const T* below = slice.right.data + count * unit * p.right.row_stride;
    MultiplyPanels(slice, region,
                   last ? after : below + region.left / p.right.width * p.right.panel_stride);
  }
}

}  // namespace

template <class T>
int64_t VectorLanes() {
  return ProductTiles<T>::Get().lanes;
}

template <class T>
double ProductNanoseconds(int64_t rows, int64_t depth, int64_t columns) {
  const auto vectors = static_cast<double>(CeilDiv(columns, VectorLanes<T>()));
  // Two fused multiply-adds a cycle at 3.3 GHz. Loading the right operand costs as much as two
  // rows, and storing a result as much as four more of depth.
  return 0.15 * vectors * static_cast<double>(depth + 4) * static_cast<double>(rows + 2);
}

template <class T>
double NarrowProductNanoseconds(int64_t rows, int64_t depth, int64_t columns, bool paired) {
  const ProductTiles<T>& tiles = ProductTiles<T>::Get();
  if (paired && (!tiles.multiply_paired || depth > kMostPairedDepth))
    return std::numeric_limits<double>::infinity();
  if (paired) return NarrowProductNanoseconds<T>(rows, depth / 2, 2 * columns);
  // A panel of one vector loads an operand for every multiply-add, which nearly halves its speed.
  const PanelLayout<T> layout(depth, columns);
  const bool single = columns - (layout.count - 1) * layout.width <= tiles.lanes;
  return ProductNanoseconds<T>(rows, depth, columns) +
         (single ? 0.7 * ProductNanoseconds<T>(rows, depth, 1) : 0);
}

template <class T>
PanelLayout<T> PanelLayout<T>::Paired(int64_t depth, int64_t columns) {
  PanelLayout layout(depth, 2 * columns);
  layout.columns = columns;
  layout.width /= 2;
  layout.paired = true;
  return layout;
}

template <class T>
PanelLayout<T>::PanelLayout(int64_t depth, int64_t columns, int64_t rows)
    : depth(depth), columns(columns) {
  const ProductTiles<T>& tiles = ProductTiles<T>::Get();
  // Equal widths: nine vectors are three panels of three, not two of four and a slow one of one.
  const int64_t vectors = std::max<int64_t>(1, CeilDiv(columns, tiles.lanes));
  // Narrower panels have taller tiles, and one of those beats a full tile and a remnant.
  const int64_t widest = tiles.max_vectors;
  const bool narrower = widest > 2 && rows > tiles.rows[widest] && rows <= tiles.rows[widest - 1];
  width = CeilDiv(vectors, CeilDiv(vectors, widest - narrower)) * tiles.lanes;
  count = CeilDiv(columns, width);
}

template <class T>
bool PanelLayout<T>::CanReadInPlace() const {
  return columns % VectorLanes<T>() == 0;
}

template <class T>
void PanelLayout<T>::Pack(const T* from, int64_t row_stride, int64_t column_stride, T* packed,
                          bool negate) const {
  constexpr int64_t kRows = 128;
  const PlaneCopy copy = BitwisePlaneCopy(sizeof(T));
  const int64_t blocks = CeilDiv(depth, kRows);
  ParallelFor(
      count * blocks, MemoryNanoseconds(2 * size() * sizeof(T)), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t left = i / blocks * width;
          const int64_t top = i % blocks * kRows;
          const int64_t rows = std::min(kRows, depth - top);
          const int64_t filled = std::min(width, columns - left);
          T* to = packed + left * depth + top * width;
          if (filled < width) std::fill_n(to, rows * width, T{0});
          const int64_t group = 1 + paired;
          for (int64_t k = 0; k < group; ++k) {
            copy({rows / group, filled, group * row_stride, column_stride, group * width, group},
                 from + (top + k) * row_stride + left * column_stride, to + k);
          }
          if (negate) std::transform(to, to + rows * width, to, std::negate());
        }
      });
}

template <class T>
void MultiplyRegion(const Product<T>& product, const Region& region) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(T));
  const int64_t depth = product.left.depth();
  const bool sliced = !product.right.paired && depth * product.right.width * kSize > kPanelBytes;
  const int64_t slice = sliced ? kPanelBytes / kSize / product.right.width : depth;
  const int64_t row_bytes = (slice + region.right - region.left) * kSize;
  int64_t block = region.bottom - region.top;
  if (block > kLeastBlockRows && block * row_bytes > kRowBlockBytes) {
    const int64_t most = std::max(kLeastBlockRows, kRowBlockBytes / row_bytes);
    block = RoundUp(CeilDiv(block, std::max<int64_t>(1, block / most)), TileRows(product));
  }
  const Panels<T>& right = product.right;
  const T* after = right.data + CeilDiv(region.right, right.width) * right.panel_stride;
  for (int64_t top = region.top; top < region.bottom; top += block) {
    const Region rows = {top, std::min(region.bottom, top + block), region.left, region.right};
    bool done = false;
    if constexpr (std::is_same_v<T, float>) done = MultiplySkippingZeros(product, rows, after);
    if (!done)
      sliced ? MultiplyInSlices(product, rows, slice, after) : MultiplyPanels(product, rows, after);
    if (product.epilogue.then) product.epilogue.then(rows);
  }
}

// Dividing the rows keeps each thread on the rows that it had in the last step, but has every
// thread read all of the right operand. Enough rows hide that.
bool DividesRows(int64_t rows, int64_t columns, int threads) {
  return rows >= columns || rows >= kLeastBlockRows * threads;
}

template <class T>
void Multiply(const Product<T>& product) {
  const int64_t rows = product.rows;
  const int64_t columns = product.columns;
  if (rows == 0 || columns == 0) return;
  const double nanoseconds = ProductNanoseconds<T>(rows, product.left.depth(), columns) +
                             product.epilogue.then_nanoseconds;
  if (nanoseconds < kLeastParallelNanoseconds)
    return MultiplyRegion(product, {0, rows, 0, columns});
  const int64_t height = TileRows(product);
  const int64_t width = product.right.width;
  const int64_t tiles = CeilDiv(rows, height);
  const int threads = ThreadsFor(nanoseconds);
  if (DividesRows(rows, columns, threads)) {
    const auto multiply = [&](int64_t begin, int64_t end) {
      MultiplyRegion(product, {begin * height, std::min(rows, end * height), 0, columns});
    };
    return ParallelFor(tiles, nanoseconds, multiply, 2 * kLeastBlockRows / height);
  }
  if (columns % (threads * width) == 0) {
    const auto multiply = [&](int64_t begin, int64_t end) {
      MultiplyRegion(product, {0, rows, begin * width, end * width});
    };
    return ParallelFor(columns / width, nanoseconds, multiply, 2);  // Skipping zeros wants two.
  }
  // Tiles are numbered panel by panel. Those at the edges are smaller, so shares go by area.
  const int64_t all = CeilDiv(columns, width) * tiles;
  const auto tile_at = [&](int64_t share) {
    if (share == all) return all;
    const int64_t area = rows * columns / all * share + rows * columns % all * share / all;
    const int64_t panel = area / (rows * width);
    const int64_t tile = std::min(height, rows) * std::min(width, columns - panel * width);
    return panel * tiles + (area % (rows * width) + tile / 2) / tile;
  };
  ParallelFor(all, nanoseconds, [&](int64_t first_share, int64_t last_share) {
    int64_t begin = tile_at(first_share);
    const int64_t end = tile_at(last_share);
    while (begin < end) {
      const int64_t first = begin % tiles;
      const int64_t count = std::min(tiles - first, end - begin);
      const int64_t panels = count == tiles ? (end - begin) / tiles : 1;
      const int64_t left = begin / tiles * width;
      MultiplyRegion(product, {first * height, std::min(rows, (first + count) * height), left,
                               std::min(columns, left + panels * width)});
      begin += count * panels;
    }
  });
}

template struct PanelLayout<float>;
template struct PanelLayout<double>;
template int64_t VectorLanes<float>();
template int64_t VectorLanes<double>();
template double ProductNanoseconds<float>(int64_t, int64_t, int64_t);
template double ProductNanoseconds<double>(int64_t, int64_t, int64_t);
template double NarrowProductNanoseconds<float>(int64_t, int64_t, int64_t, bool);
template double NarrowProductNanoseconds<double>(int64_t, int64_t, int64_t, bool);
template void Multiply(const Product<float>&);
template void Multiply(const Product<double>&);
template void MultiplyRegion(const Product<float>&, const Region&);
template void MultiplyRegion(const Product<double>&, const Region&);

}  // namespace runnel
