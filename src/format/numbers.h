// Numbers in users' text. The locale plays no part.
#pragma once

#include <string_view>

namespace runnel {

constexpr bool IsSpace(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

constexpr std::string_view StripSpaces(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

// Whether all of `text`, but for spaces around it and a byte order mark, is a number. An integer is
// decimal and must fit. A float may also be hexadecimal, "inf" or "nan", and overflows to infinity.
// T is a float or an integer of 32 or 64 bits.
template <class T>
bool ParseNumber(std::string_view text, T& number);

}  // namespace runnel
