// Pools of up to three dimensions, channels last, in float and double. Padding takes no part.
#pragma once

#include <cstdint>

#include "kernels/window.h"

namespace runnel {

enum class Pooling : uint8_t { kMax, kAverage };

template <class T>
void Pool(Pooling kind, const Window& window, const T* input, T* out);

// Sends each output's gradient to the first of its window's largest inputs, or shares it among them
// all. An average needs no `input`.
template <class T>
void PoolGradient(Pooling kind, const Window& window, const T* input, const T* gradient, T* out);

}  // namespace runnel
