#include "format/numbers.h"

#include <charconv>
#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "core/utf8.h"

namespace runnel {
namespace {

// For what from_chars() leaves: hexadecimal, and numbers out of range.
template <class T>
bool ParseRareFloat(const std::string& text, T& number) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  if constexpr (std::is_same_v<T, float>) {
    number = strtof_l(text.c_str(), &end, plain);
  } else {
    number = strtod_l(text.c_str(), &end, plain);
  }
  return end == text.c_str() + text.size();
}

}  // namespace

template <class T>
bool ParseNumber(std::string_view text, T& number) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = StripSpaces(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end()) return true;
  if constexpr (std::is_floating_point_v<T>) {
    return error != std::errc::invalid_argument && ParseRareFloat(std::string(text), number);
  } else {
    return false;
  }
}

template bool ParseNumber(std::string_view, float&);
template bool ParseNumber(std::string_view, double&);
template bool ParseNumber(std::string_view, int32_t&);
template bool ParseNumber(std::string_view, int64_t&);
template bool ParseNumber(std::string_view, uint32_t&);
template bool ParseNumber(std::string_view, uint64_t&);

}  // namespace runnel
