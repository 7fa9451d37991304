#pragma once

#include <cstdint>
#include <vector>

#include "kernels/fourier.h"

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

 private:
  int64_t bins_;
  std::vector<double> window_;
  Fourier<double> fourier_;
};

}  // namespace runnel
