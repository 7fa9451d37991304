#pragma once

#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/window.h"

namespace runnel {

// One matrix of tiles x channels for each point of the transform. Rows are padded to whole vectors.
template <class T>
struct Planes {
  T* data;
  int64_t row_stride;
  int64_t plane_stride;
};

inline int64_t CountTiles(const Window& w, int tile) {
  return w.batch * CeilDiv(w.y.output, tile) * CeilDiv(w.x.output, tile);
}

// Tiles are numbered in row-major order over the batch and the output image.
template <class T>
struct WinogradTransforms {
  // `count` filters whose nine taps are `tap_stride` apart.
  void (*filter)(const T* taps, int64_t tap_stride, int64_t count, T* to, int64_t plane_stride);
  // Returns whether all that it read was finite.
  bool (*input)(const Window& window, const T* image, int64_t first_tile, int64_t last_tile,
                const Planes<T>& to);
  // `block` gives the tiles and the output channels that `from` holds.
  void (*output)(const Window& window, const Planes<T>& from, const Region& block, int64_t outputs,
                 const Epilogue<T>& epilogue, T* out);

  // The transposes of `output` and `filter`, for tiles of 4 x 4 only. The first answers as `input`
  // does.
  bool (*output_gradient)(const Window& window, const T* gradient, int64_t outputs,
                          int64_t first_tile, int64_t last_tile, const Planes<T>& to);
  // The planes' rows are input channels.
  void (*filter_gradient)(const Planes<T>& from, int64_t channels, int64_t outputs, T* filter);

  // For tiles of 2 x 2 or 4 x 4 outputs.
  static WinogradTransforms Get(int tile);
};

}  // namespace runnel
