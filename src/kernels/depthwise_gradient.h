#pragma once

#include "core/buffer.h"
#include "kernels/window.h"

namespace runnel {

// The gradient of the filter, [taps, channels], that convolved each channel by itself. In float
// and double.
template <class T>
void DepthwiseFilterGradient(const Window& window, const T* input, const T* gradient, T* out,
                             Scratch& scratch);

}  // namespace runnel
