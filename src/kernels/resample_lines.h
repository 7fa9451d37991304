// The inner loops of resampling, each over one line of an image of float or uint8.
#pragma once

#include "kernels/resample.h"

namespace runnel {

// The two that work across a line may read and write this many elements past the lines' ends.
inline constexpr int64_t kLineSlack = 3;

template <class T>
struct LineLoops {
  // For this processor.
  static const LineLoops& Get();

  void (*blend_columns)(const T* line, int64_t channels, std::span<const Blend> columns,
                        float* out);
  // With no `bottom`, it copies.
  void (*blend_rows)(const T* top, const T* bottom, float weight, int64_t length, float* out);
  void (*sum_columns)(const T* line, int64_t channels, const Taps& columns, int64_t width,
                      float factor, float* out);
  void (*sum_rows)(const T* image, int64_t length, std::span<const Taps::Tap> taps, float* out);
};

}  // namespace runnel
