#pragma once

#include <cstdint>
#include <string>

namespace runnel {

inline void AppendUtf8(uint32_t code_point, std::string& out) {
  constexpr uint8_t kLead[] = {0x00, 0xc0, 0xe0, 0xf0};
  const int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
  out += static_cast<char>(kLead[more] | code_point >> (6 * more));
  for (int i = more - 1; i >= 0; --i)
    out += static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3f));
}

}  // namespace runnel
