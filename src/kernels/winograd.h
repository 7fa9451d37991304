#pragma once

#include "kernels/convolution.h"
#include "kernels/product.h"

namespace runnel {

// A 3 x 3 convolution by Winograd's method. Each tile of m x m outputs, for m of 2 or 4, takes
// (m + 2)^2 multiplications for each pair of channels instead of 9 m^2.
template <class T>
class WinogradConvolution : public Convolution<T> {
 public:
  WinogradConvolution(const Window& window, int64_t outputs, int tile);

  static bool Suits(const Window& window);
  static double Nanoseconds(const Window& window, int64_t outputs, int tile);

  Ints Layout() const override { return {'W', tile_, panels_.depth, panels_.columns}; }
  int64_t PackedSize() const override { return planes() * panels_.size(); }
  void Pack(const T* filter, T* packed) const override;
  bool Run(const T* input, const PackedFilter<T>& filter, T* out, const Epilogue<T>& epilogue,
           Scratch& scratch) const override;

 private:
  int64_t planes() const { return int64_t{tile_ + 2} * (tile_ + 2); }
  // Tiles [top, bottom) and output channels [left, right).
  bool RunBlock(const T* input, const T* packed, T* out, const Epilogue<T>& epilogue,
                const Region& block) const;

  Window window_;
  int tile_;
  PanelLayout<T> panels_;
};

}  // namespace runnel
