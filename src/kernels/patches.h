#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "kernels/product.h"
#include "kernels/strided_view.h"
#include "kernels/window.h"

namespace runnel {

// Addresses the patches of an image without copying them out. Once the image is padded, a patch's
// element lies at the offset of its pixel plus the offset of its tap.
class Patches {
 public:
  explicit Patches(const Window& window);

  // [batch, z, y, x]: where each output pixel's patch starts.
  StridedView Pixels() const;
  // [z, y, x, channel]: the elements of one patch.
  StridedView Taps() const;

  int64_t padded_size() const { return window_.Pads() ? padded_.count() : 0; }
  // The image that the offsets refer to: `input`, or a copy with zeros around it in `room`, which
  // has padded_size() elements.
  template <class T>
  const T* Pad(const T* input, T* room) const;

 private:
  Window window_;
  StridedView padded_;
};

// Makes the last axis of `depth` the operand's run, and returns the offsets of its segments.
template <class T>
Ints SplitDepth(StridedView depth, LeftOperand<T>& left) {
  CollapseAxes({&depth, 1}, 1);
  left.run = depth.dims.back();
  left.step = depth.strides.back();
  depth.dims.back() = 1;
  left.segments = depth.count();
  return AllOffsets(depth);
}

}  // namespace runnel
