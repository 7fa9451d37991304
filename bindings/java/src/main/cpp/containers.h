// Vectors and maps, with every access checked.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "crossing.h"

namespace runnel::java {

template <class T>
T& ElementAt(std::vector<T>& vector, int64_t index) {
  if (index < 0 || index >= std::ssize(vector)) {
    throw Failure(Code::kOutOfRange, "there is no element " + std::to_string(index) + " among " +
                                         std::to_string(vector.size()));
  }
  return vector[index];
}

template <class T>
void Resize(std::vector<T>& vector, int64_t size) {
  if (size < 0) throw Failure(Code::kInvalidArgument, "a size of " + std::to_string(size));
  if constexpr (std::is_same_v<T, Input>) {
    vector.resize(size, Output());
  } else {
    vector.resize(size);
  }
}

template <class V>
std::vector<std::string> Keys(const std::map<std::string, V>& map) {
  const auto keys = std::views::keys(map);
  return {keys.begin(), keys.end()};
}
template <class V>
std::vector<std::string> Keys(const Map<V>& map) {
  std::set<std::string> keys;
  for (const MapEntry<V>& entry : map) keys.insert(entry.key);
  return {keys.begin(), keys.end()};
}

using runnel::Find;
template <class V>
const V* Find(const std::map<std::string, V>& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

const auto& ValueAt(const auto& map, const std::string& key) {
  const auto* value = Find(map, key);
  if (value == nullptr) throw Failure(Code::kNotFound, "there is no key '" + key + "'");
  return *value;
}

template <class V>
void Put(std::map<std::string, V>& map, const std::string& key, const V& value) {
  map.insert_or_assign(key, value);
}
template <class V>
void Put(Map<V>& map, const std::string& key, const V& value) {
  std::erase_if(map, [&](const MapEntry<V>& entry) { return entry.key == key; });
  map.push_back({{}, key, value});
}

}  // namespace runnel::java
