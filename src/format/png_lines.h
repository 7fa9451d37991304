#pragma once

#include <string_view>

#include "core/tensor.h"

namespace runnel {

// Writes the pixels of a PNG file that has 8-bit samples in just their layout, and is not
// interlaced. It inflates all lines at once and undoes their filters with vectors, which is about
// twice as fast as libpng. False if anything is amiss; libpng can then say what.
bool ReadPlainPngLines(std::string_view file, const Tensor& pixels);

}  // namespace runnel
