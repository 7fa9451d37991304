#pragma once

#include <cstdint>
#include <vector>

#include "core/shape.h"

namespace runnel {

// Power spectra of overlapping frames under a periodic Hann window, computed in double. Each lane
// of a vector holds one frame.
class PowerSpectrum {
 public:
  explicit PowerSpectrum(int64_t window_size);

  // Half the power of two that holds the window, plus one.
  static int64_t Bins(int64_t window_size);

  // Frame f starts at samples[f * frame_stride], and its samples are `step` apart.
  void Run(const float* samples, int64_t step, int64_t frame_stride, int64_t frames,
           float* out) const;

  struct Tables {
    int64_t half;  // The length of the complex transform, which takes two samples at each point.
    std::vector<double> window;
    std::vector<double> cosine, sine;  // Of pi * k / half.
    Ints reversed;                     // Each index with its bits in reverse order.
  };

 private:
  Tables tables_;
};

}  // namespace runnel
