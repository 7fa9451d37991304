#pragma once

#include <vector>

#include "kernels/convolution.h"

namespace runnel {

// A two-dimensional convolution of each channel with its own filter. Lanes are channels.
template <class T>
class DepthwiseConvolution : public Convolution<T> {
 public:
  explicit DepthwiseConvolution(const Window& window);

  Ints Layout() const override { return {'C', window_.taps(), window_.channels}; }
  int64_t PackedSize() const override;
  void Pack(const T* filter, T* packed) const override;
  bool Run(const T* input, const PackedFilter<T>& filter, T* out, const Epilogue<T>& epilogue,
           Scratch& scratch) const override;

 private:
  Window window_;
  std::vector<T> zeros_;  // A line of padding.
};

}  // namespace runnel
