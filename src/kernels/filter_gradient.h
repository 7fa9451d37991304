#pragma once

#include "core/buffer.h"
#include "kernels/patches.h"
#include "kernels/product.h"

namespace runnel {

// The gradient of a convolution of one group with respect to its filter: transposed patches times
// the output's gradient, or the same between Winograd's transforms of the two.
template <class T>
class FilterGradient {
 public:
  FilterGradient(const Window& window, int64_t outputs);

  void Run(const T* input, const T* gradient, T* out, Scratch& scratch) const;

 private:
  void RunDirect(const T* input, const T* gradient, T* out, Scratch& scratch) const;
  // Both return false if they met a NaN or an infinity.
  bool RunWinograd(const T* input, const T* gradient, T* out, Scratch& scratch) const;
  bool SumTiles(const T* input, const T* gradient, int64_t first, int64_t last, T* out) const;

  Window window_;
  Patches patches_;
  PanelLayout<T> panels_;
  LeftOperand<T> left_;
  Ints row_offsets_, segment_offsets_;
  double winograd_nanoseconds_ = 0;  // Zero if the direct way is faster.
};

}  // namespace runnel
