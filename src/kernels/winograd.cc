#include "kernels/winograd.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/winograd_transforms.h"

namespace runnel {
namespace {

// The transformed inputs and results of a block of tiles should stay in the second-level cache.
constexpr int64_t kBlockBytes = 384 << 10;
// A multiple of the product's tile heights, and enough rows to hide fetching the weights.
constexpr int64_t kLeastBlockTiles = 24;

}  // namespace

template <class T>
double WinogradConvolution<T>::Nanoseconds(const WinogradTiling& tiling, int64_t outputs) {
  const int64_t planes = tiling.form.planes();
  const int64_t tiles = tiling.tiles();
  const int64_t lanes = VectorLanes<T>();
  const int64_t transformed =
      planes * tiles *
      (tiling.pieces() * CeilDiv(tiling.channels, lanes) + CeilDiv(outputs, lanes));
  const double narrow = outputs <= lanes ? 1.7 : 1;
  return narrow * static_cast<double>(planes) *
             (ProductNanoseconds<T>(tiles, tiling.depth(), outputs) + 30) +
         0.7 * static_cast<double>(transformed) +
         WeightNanoseconds(planes * tiling.depth() * outputs * sizeof(T));
}

template <class T>
WinogradConvolution<T>::WinogradConvolution(const Window& window, int64_t outputs,
                                            WinogradForm form)
    : tiling_(window, form),
      output_pixels_(window.output_pixels()),
      panels_(tiling_.depth(), outputs) {}

template <class T>
Ints WinogradConvolution<T>::Layout() const {
  const auto& [form, upright, z, y, x, batch, channels] = tiling_;
  return {'W',           form.taps,       planes(),      z.pieces.length, y.pieces.length,
          y.pieces.step, x.pieces.length, x.pieces.step, channels,        panels_.columns};
}

// The planes of one panel lie together, in the order in which a block reads them.
template <class T>
void WinogradConvolution<T>::Pack(const T* filter, T* packed) const {
  const auto transform = WinogradTransforms<T>::Get(tiling_.form).filter;
  const PanelLayout<T>& p = panels_;
  ParallelFor(p.count * p.depth, MemoryNanoseconds(4 * PackedSize() * sizeof(T)),
              [&](int64_t begin, int64_t end) {
                while (begin < end) {
                  const int64_t left = begin / p.depth * p.width;
                  const int64_t top = begin % p.depth;
                  const int64_t rows = std::min(p.depth - top, end - begin);
                  transform(tiling_, filter, p.columns,
                            {top, top + rows, left, std::min(p.columns, left + p.width)},
                            {packed + left * p.depth * planes(), p.width, p.depth * p.width});
                  begin += rows;
                }
              });
}

template <class T>
bool WinogradConvolution<T>::RunBlock(const T* input, const T* packed, T* out,
                                      const Epilogue<T>& epilogue, const Region& block) const {
  const WinogradTransforms<T> transforms = WinogradTransforms<T>::Get(tiling_.form);
  const int64_t tiles = block.bottom - block.top;
  const int64_t width = panels_.width;
  const int64_t lanes = VectorLanes<T>();
  const int64_t row =
      RoundUp(panels_.depth - tiling_.channels + RoundUp(tiling_.channels, lanes), lanes);
  Planes<T> in = {nullptr, row, OddLineStride<T>(tiles * row)};
  Planes<T> sums = {nullptr, width, OddLineStride<T>(tiles * width)};
  in.data = Scratch::OfThread().Get<T>(planes() * (in.plane_stride + sums.plane_stride));
  sums.data = in.data + planes() * in.plane_stride;
  if (!transforms.input(tiling_, input, block.top, block.bottom, in)) return false;

  Product<T> product = {
      .rows = tiles, .left = {.run = panels_.depth, .row_stride = row}, .out_stride = width};
  for (int64_t left = block.left; left < block.right; left += width) {
    const int64_t right = std::min(block.right, left + width);
    product.columns = RoundUp(right - left, lanes);
    for (int64_t plane = 0; plane < planes(); ++plane) {
      product.left.data = in.data + plane * in.plane_stride;
      product.right = panels_.Of(packed + (left * planes() + plane * width) * panels_.depth);
      product.out = sums.data + plane * sums.plane_stride;
      MultiplyRegion(product, {0, tiles, 0, product.columns});
    }
    transforms.output(tiling_, sums, {block.top, block.bottom, left, right}, panels_.columns,
                      epilogue, out);
  }
  return true;
}

template <class T>
bool WinogradConvolution<T>::Run(const T* input, const PackedFilter<T>& filter, T* out,
                                 const Epilogue<T>& epilogue, Scratch& /*scratch*/) const {
  const int64_t outputs = panels_.columns;
  const int64_t tiles = tiling_.tiles();
  const double nanoseconds = Nanoseconds(tiling_, outputs);
  const int64_t threads = ThreadsFor(nanoseconds);
  const auto tile_bytes =
      static_cast<int64_t>(planes() * (panels_.depth + panels_.width) * sizeof(T));
  const int64_t most =
      std::max<int64_t>(1, kBlockBytes / tile_bytes / kLeastBlockTiles) * kLeastBlockTiles;
  int64_t blocks = std::max<int64_t>(1, (tiles + most / 2) / most);
  // With too few tiles to go round, threads take different output channels.
  const int64_t parts = std::min(panels_.count, CeilDiv(threads, blocks));
  if (parts == 1) blocks = std::min(RoundUp(blocks, threads), CeilDiv(tiles, 6));
  const auto tile_at = [&](int64_t block) { return tiles * block / blocks; };
  const auto column_at = [&](int64_t part) {
    return std::min(outputs, panels_.count * part / parts * panels_.width);
  };
  std::atomic<bool> finite = true;
  ParallelFor(blocks * parts, nanoseconds, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const Region block = {tile_at(i / parts), tile_at(i / parts + 1), column_at(i % parts),
                            column_at(i % parts + 1)};
      if (block.top < block.bottom && !RunBlock(input, filter.data, out, epilogue, block))
        finite = false;
    }
  });
  if (finite) FinishAtOnce(epilogue, output_pixels_, outputs);
  return finite;
}

template class WinogradConvolution<float>;
template class WinogradConvolution<double>;

}  // namespace runnel
