#pragma once

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

namespace runnel::cli {

// The quick way to read the usual number: one that surely loses nothing as a T. Returns where it
// ends; or null, if the text needs a closer look.
template <class T>
[[gnu::always_inline]] inline const char* ReadPlainNumber(const char* begin, const char* end,
                                                          char decimal, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto [after, error] = fast_float::from_chars_advanced(
        begin, end, value, fast_float::parse_options(fast_float::general, decimal));
    // From here on, not every whole number is exact.
    constexpr T kLimit = int64_t{1} << std::numeric_limits<T>::digits;
    return error == std::errc() && std::abs(value) < kLimit ? after : nullptr;
  } else {
    const auto [after, error] = std::from_chars(begin, end, value);
    return error == std::errc() ? after : nullptr;
  }
}

}  // namespace runnel::cli
