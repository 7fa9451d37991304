// The two 16-bit floats. They are for storage: arithmetic on them is done in float.
#pragma once

#include <bit>
#include <cstdint>

#include "core/dtype.h"

namespace runnel {

// IEEE binary16. Conversions round to the nearest value, and ties to the even one.
struct Half {
  Half() = default;
  explicit Half(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7fffffff;
    // Floats next to 0.5 lie 2^-24 apart, as subnormal halves do, so the sum rounds for us.
    const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F);
    const uint32_t normal = (magnitude - kBiasGap + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t result = magnitude < kBiasGap + (1 << 23) ? subnormal & 0x7ff : normal;
    if (magnitude >= 0x47800000) result = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;  // From 2^16.
    bits = static_cast<uint16_t>((word >> 16 & 0x8000) | result);
  }

  operator float() const {
    const int32_t magnitude = bits & 0x7fff;
    const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * kBiasGap : kBiasGap);
    return std::bit_cast<float>((bits & 0x8000U) << 16 | (magnitude < 0x400 ? subnormal : normal));
  }

  uint16_t bits;

 private:
  static constexpr uint32_t kBiasGap = (127 - 15) << 23;
};

// The upper half of a float, rounded in the same way.
struct Bfloat16 {
  Bfloat16() = default;
  explicit Bfloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const bool nan = (word & 0x7fffffff) > 0x7f800000;
    bits = static_cast<uint16_t>((nan ? word | 0x400000 : word + 0x7fff + (word >> 16 & 1)) >> 16);
  }

  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

template <>
inline constexpr DType kDTypeOf<Half> = DType::kHalf;
template <>
inline constexpr DType kDTypeOf<Bfloat16> = DType::kBfloat16;

using Halves = Types<Half, Bfloat16>;

}  // namespace runnel
