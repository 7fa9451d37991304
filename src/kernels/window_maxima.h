#pragma once

#include <cstdint>

#include "core/dtype.h"
#include "kernels/window.h"

namespace runnel {

// What a position counts the elements of.
enum class Within : uint8_t { kBatch, kImage, kFilter };

// The first of the largest inputs under each window, and where it is; -1 if the window covers only
// padding. With a filter, [taps, channels], each tap is added to its input first. `dtype` is real.
void FindWindowMaxima(const Window& window, Within within, DType dtype, const void* input,
                      const void* filter, void* maxima, int64_t* positions);

}  // namespace runnel
