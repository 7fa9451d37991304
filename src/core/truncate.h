#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace runnel {

// static_cast, but defined for a float that an integer type cannot hold. The result is then
// TensorFlow's on x86: it wraps by way of a signed type, whose least value stands for NaN and for
// anything beyond its own range.
template <class To, class From>
To Truncate(From x) {
  if constexpr (!std::is_floating_point_v<From> || !std::is_integral_v<To> ||
                std::is_same_v<To, bool>) {
    return static_cast<To>(x);
  } else {
    if constexpr (std::is_same_v<To, uint64_t>) {
      if (x >= 0x1p63) return x < 0x1p64 ? static_cast<To>(x) : 0;
    }
    constexpr bool kNarrow = sizeof(To) < 4 || std::is_same_v<To, int32_t>;
    constexpr From kLimit = kNarrow ? 0x1p31 : 0x1p63;
    using Signed = std::conditional_t<kNarrow, int32_t, int64_t>;
    return static_cast<To>(static_cast<Signed>(std::abs(x) < kLimit ? x : -kLimit));
  }
}

}  // namespace runnel
