#pragma once

#include "kernels/convolution.h"
#include "kernels/product.h"
#include "kernels/winograd_tiling.h"

namespace runnel {

// A convolution by Winograd's method. A tile of 4 x 4 outputs of a 3 x 3
// filter, for one, takes 36 multiplications for each pair of channels instead of 144.
template <class T>
class WinogradConvolution : public Convolution<T> {
 public:
  WinogradConvolution(const Window& window, int64_t outputs, WinogradForm form);

  static double Nanoseconds(const WinogradTiling& tiling, int64_t outputs);

  Ints Layout() const override;
  int64_t PackedSize() const override { return planes() * panels_.size(); }
  void Pack(const T* filter, T* packed) const override;
  bool Run(const T* input, const PackedFilter<T>& filter, T* out, const Epilogue<T>& epilogue,
           Scratch& scratch) const override;

 private:
  int64_t planes() const { return tiling_.form.planes(); }
  // Tiles [top, bottom) and output channels [left, right).
  bool RunBlock(const T* input, const T* packed, T* out, const Epilogue<T>& epilogue,
                const Region& block) const;

  WinogradTiling tiling_;
  int64_t output_pixels_;
  PanelLayout<T> panels_;
};

}  // namespace runnel
