#pragma once

#include "kernels/convolution.h"
#include "kernels/patches.h"
#include "kernels/product.h"

namespace runnel {

// A convolution as one product for each group: patches times the filter.
//
// With few output channels, most lanes of a vector would idle. Then the panels are paired; or
// several neighbouring pixels share one row of the product, through a wider filter that holds a
// shifted copy for each of them.
template <class T>
class DirectConvolution : public Convolution<T> {
 public:
  DirectConvolution(const Window& window, int64_t outputs, int64_t groups, bool may_widen);

  static double Nanoseconds(const Window& window, int64_t outputs);

  Ints Layout() const override;
  int64_t PackedSize() const override { return groups_ * panels_.size(); }
  void Pack(const T* filter, T* packed) const override;
  bool Run(const T* input, const PackedFilter<T>& filter, T* out, const Epilogue<T>& epilogue,
           Scratch& scratch) const override;

 private:
  void RunWidened(Product<T> product, T* room) const;

  Window window_;
  int64_t outputs_, groups_;
  bool paired_;
  int64_t pixels_per_row_;
  Window widened_;
  Patches patches_;
  PanelLayout<T> panels_;
  LeftOperand<T> left_;
  Ints row_offsets_, segment_offsets_;
  // When pixels_per_row_ does not divide a line of the image, each line ends with a shorter row.
  Ints out_offsets_, last_row_offsets_;
};

}  // namespace runnel
