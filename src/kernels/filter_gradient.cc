#include "kernels/filter_gradient.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/thread_pool.h"
#include "kernels/reduce.h"
#include "kernels/winograd_transforms.h"

namespace runnel {
namespace {

constexpr int64_t kPlanes = kGradientForm.planes();
// The tiles that are transformed and multiplied together.
constexpr int64_t kBlockTiles = 64;
// The tiles are summed in parts, and then the parts. Their number depends only on the shape.
constexpr int64_t kMostParts = 16;

int64_t CountParts(int64_t tiles) {
  return static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::clamp<int64_t>(tiles / (kBlockTiles / 2), 1, kMostParts)));
}

bool SuitsWinograd(const Window& window) {
  // With very few channels, the transforms cost more than they save.
  return window.channels >= 8 && window.z.size == 1 && window.z.input == 1 &&
         window.z.output == 1 && !window.z.Pads() &&
         std::ranges::all_of(std::array{window.y, window.x}, [](const WindowAxis& axis) {
           return axis.size == kGradientForm.taps && axis.stride == 1;
         });
}

}  // namespace

template <class T>
FilterGradient<T>::FilterGradient(const Window& window, int64_t outputs)
    : window_(window),
      patches_(window),
      panels_(window.output_pixels(), outputs),
      row_offsets_(AllOffsets(patches_.Taps())) {
  segment_offsets_ = SplitDepth(patches_.Pixels(), left_);
  if (!SuitsWinograd(window)) return;
  const int64_t tiles = WinogradTiling(window, kGradientForm).tiles();
  const int64_t parts = CountParts(tiles);
  const int64_t vectors = CeilDiv(outputs, VectorLanes<T>());
  const int64_t transformed = tiles * (CeilDiv(window.channels, VectorLanes<T>()) + vectors) +
                              parts * window.channels * vectors;
  const double time = kPlanes * (ProductNanoseconds<T>(window.channels, tiles, outputs) +
                                 1.2 * static_cast<double>(transformed));
  if (parts > 1 &&
      time < 0.8 * ProductNanoseconds<T>(std::ssize(row_offsets_), panels_.depth, outputs))
    winograd_nanoseconds_ = time;
}

template <class T>
void FilterGradient<T>::Run(const T* input, const T* gradient, T* out, Scratch& scratch) const {
  if (winograd_nanoseconds_ == 0 || !RunWinograd(input, gradient, out, scratch))
    RunDirect(input, gradient, out, scratch);
}

template <class T>
void FilterGradient<T>::RunDirect(const T* input, const T* gradient, T* out,
                                  Scratch& scratch) const {
  const int64_t packed_size = panels_.CanReadInPlace() ? 0 : panels_.size();
  T* room = scratch.Get<T>(packed_size + patches_.padded_size());
  if (packed_size > 0) panels_.Pack(gradient, panels_.columns, 1, room);
  Product<T> product = {
      .rows = std::ssize(row_offsets_),
      .columns = panels_.columns,
      .left = left_,
      .right = packed_size > 0 ? panels_.Of(room) : panels_.InPlace(gradient, panels_.columns),
      .out = out,
      .out_stride = panels_.columns};
  product.left.data = patches_.Pad(input, room + packed_size);
  product.left.row_offsets = row_offsets_.data();
  product.left.segment_offsets = segment_offsets_.data();
  Multiply(product);
}

template <class T>
bool FilterGradient<T>::RunWinograd(const T* input, const T* gradient, T* out,
                                    Scratch& scratch) const {
  const int64_t tiles = WinogradTiling(window_, kGradientForm).tiles();
  const int64_t parts = CountParts(tiles);
  const int64_t size = std::ssize(row_offsets_) * panels_.columns;
  T* sums = scratch.Get<T>(parts * size);
  std::atomic<bool> finite = true;
  ParallelFor(parts, winograd_nanoseconds_, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (!SumTiles(input, gradient, tiles * i / parts, tiles * (i + 1) / parts, sums + i * size))
        finite = false;
    }
  });
  Scratch spare;
  if (finite) Reduce(Reduction::kSum, {1, parts, size}, sums, out, spare);
  return finite;
}

template <class T>
bool FilterGradient<T>::SumTiles(const T* input, const T* gradient, int64_t first, int64_t last,
                                 T* out) const {
  const WinogradTransforms<T> transforms = WinogradTransforms<T>::Get(kGradientForm);
  const WinogradTiling tiling(window_, kGradientForm);
  const int64_t outputs = panels_.columns;
  const int64_t depth = RoundUp(window_.channels, VectorLanes<T>());
  const int64_t width = RoundUp(outputs, VectorLanes<T>());
  const int64_t block = CeilDiv(last - first, CeilDiv(last - first, kBlockTiles));
  Planes<T> in = {nullptr, depth, OddLineStride<T>(block * depth)};
  Planes<T> back = {nullptr, width, OddLineStride<T>(block * width)};
  Planes<T> sums = {nullptr, width, OddLineStride<T>(window_.channels * width)};
  in.data = Scratch::OfThread().Get<T>(kPlanes *
                                       (in.plane_stride + back.plane_stride + sums.plane_stride));
  back.data = in.data + kPlanes * in.plane_stride;
  sums.data = back.data + kPlanes * back.plane_stride;
  for (int64_t top = first; top < last; top += block) {
    const int64_t bottom = std::min(last, top + block);
    if (!transforms.input(tiling, input, top, bottom, in) ||
        !transforms.output_gradient(tiling, gradient, outputs, top, bottom, back))
      return false;
    for (int64_t plane = 0; plane < kPlanes; ++plane) {
      MultiplyRegion<T>({.rows = window_.channels,
                         .columns = width,
                         .left = {in.data + plane * in.plane_stride, bottom - top, 1, depth},
                         .right = panels_.InPlace(back.data + plane * back.plane_stride, width),
                         .out = sums.data + plane * sums.plane_stride,
                         .out_stride = width,
                         .accumulate = top > first},
                        {0, window_.channels, 0, width});
    }
  }
  transforms.filter_gradient(sums, window_.channels, outputs, out);
  return true;
}

template class FilterGradient<float>;
template class FilterGradient<double>;

}  // namespace runnel
