#pragma once

#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/winograd_tiling.h"

namespace runnel {

// One matrix for each point of the transform. Rows have room for a whole vector at their end.
template <class T>
struct Planes {
  T* data;
  int64_t row_stride;
  int64_t plane_stride;
};

template <class T>
struct WinogradTransforms {
  // `block` gives the rows of the depth, and which of the `outputs` channels.
  void (*filter)(const WinogradTiling& tiling, const T* filter, int64_t outputs,
                 const Region& block, const Planes<T>& to);
  // Rows are tiles. Returns whether all that it read was finite.
  bool (*input)(const WinogradTiling& tiling, const T* image, int64_t first_tile, int64_t last_tile,
                const Planes<T>& to);
  // `block` gives the tiles and the output channels that `from` holds.
  void (*output)(const WinogradTiling& tiling, const Planes<T>& from, const Region& block,
                 int64_t outputs, const Epilogue<T>& epilogue, T* out);

  // The transposes of `output` and `filter`, for kGradientForm and a filter of one piece. The first
  // answers as `input` does.
  bool (*output_gradient)(const WinogradTiling& tiling, const T* gradient, int64_t outputs,
                          int64_t first_tile, int64_t last_tile, const Planes<T>& to);
  // The planes' rows are input channels.
  void (*filter_gradient)(const Planes<T>& from, int64_t channels, int64_t outputs, T* filter);

  static WinogradTransforms Get(WinogradForm form);
};

inline constexpr WinogradForm kGradientForm = {4, 3, true};

}  // namespace runnel
