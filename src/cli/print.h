#pragma once

#include <string>
#include <string_view>

#include "core/tensor.h"

namespace runnel::cli {

// The text with control characters escaped, so that a name in a model cannot drive the terminal.
std::string Printable(std::string_view text);

// Nested rows, as NumPy prints them. A large tensor shows only the ends of each axis.
std::string FormatTensor(const Tensor& tensor);

}  // namespace runnel::cli
