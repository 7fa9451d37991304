#pragma once

#include <cstdint>
#include <string_view>

namespace runnel {

// The Castagnoli CRC of `bytes`, continuing from the CRC of what came before them.
uint32_t Crc32c(std::string_view bytes, uint32_t before = 0);

// The form in which files store a CRC.
constexpr uint32_t MaskCrc(uint32_t crc) { return (crc >> 15 | crc << 17) + 0xa282ead8; }

}  // namespace runnel
