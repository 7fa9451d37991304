// Values as text for people.
#pragma once

#include <string>
#include <string_view>

#include "core/tensor.h"

namespace runnel::cli {

// A tensor of more elements shows only so many at the ends of each axis.
inline constexpr int64_t kMostShownWhole = 1000;
inline constexpr int64_t kShownAtEachEnd = 3;

// The text with control characters escaped, so that a name in a model cannot drive the terminal.
std::string Printable(std::string_view text);

// Nested rows, as NumPy prints them.
std::string FormatTensor(const Tensor& tensor, bool only_ends);

// An element that is not a string, in the fewest digits that read back as the same value.
void AppendNumber(const Tensor& tensor, int64_t index, std::string& out);

// "float32 [?,3]".
inline std::string FormatType(DType dtype, const Shape& shape) {
  return fmt::format("{} {}", dtype == DType::kInvalid ? "?" : ToString(dtype), shape);
}
// "1,234,567".
std::string Grouped(int64_t number);
// "12.3 MB".
std::string FormatBytes(int64_t bytes);
// "45.6 ms".
std::string FormatSeconds(double seconds);

// Whether standard output is a terminal whose user has not turned them off.
bool OutputHasStyles();
}  // namespace runnel::cli
