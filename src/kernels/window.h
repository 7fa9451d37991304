#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/shape.h"

namespace runnel {

// How a window slides along one axis. Tap t of output o reads input o * stride + t * dilation -
// before.
struct WindowAxis {
  int64_t input = 1, output = 1;
  int64_t size = 1, stride = 1, dilation = 1;
  int64_t before = 0;

  int64_t Start(int64_t o) const { return o * stride - before; }
  // The length of the padded input that the outputs read.
  int64_t Reach() const { return (output - 1) * stride + (size - 1) * dilation + 1; }
  bool Pads() const { return before > 0 || Reach() > input; }
};

// A convolution's or pool's geometry, channels last. Axes that the op lacks have length one.
struct Window {
  int64_t batch = 1;
  WindowAxis z, y, x;
  int64_t channels = 1;  // Of the input.

  int64_t taps() const { return z.size * y.size * x.size; }
  int64_t output_pixels() const { return batch * z.output * y.output * x.output; }
  bool Pads() const { return z.Pads() || y.Pads() || x.Pads(); }
};

}  // namespace runnel
