#pragma once

#include <string>
#include <string_view>

namespace runnel {

// Of ASCII letters. The locale plays no part.
inline std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

}  // namespace runnel
