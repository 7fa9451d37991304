// The fields of simple binary headers. Runnel runs on little-endian machines only.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

namespace runnel {

// The bytes must be there.
template <class T>
T ReadAt(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <class T>
void AppendAs(std::string& bytes, auto value) {
  const auto field = static_cast<T>(value);
  bytes.append(reinterpret_cast<const char*>(&field), sizeof field);
}

}  // namespace runnel
