// Protocol-buffer messages as plain structs.
//
// A message derives from Message and lists its fields once, in a static function
//
//   static void Fields(auto& m, auto&& field) { field(1, "name", m.name); ... }
//
// which drives the wire reader, the wire writer and the text reader. A field's C++ type gives its
// encoding: std::vector for a repeated field, std::optional or Box where presence matters.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/tensor.h"

namespace runnel {

struct Message {
  // Fields that the table does not list, as wire bytes. They are written back unchanged.
  std::string unknown_fields;
};

// An optional message. Copies share it, so treat it as immutable once read.
template <class T>
using Box = std::shared_ptr<T>;

// A message that is only ever passed on.
struct OpaqueMessage : Message {
  static void Fields(auto& /*m*/, auto&& /*field*/) {}
};

// A bytes field in aligned memory that a tensor can share.
struct AlignedBytes {
  Tensor bytes;

  void Assign(std::string_view text) {
    bytes = Tensor(DType::kUint8, {std::ssize(text)});
    text.copy(bytes.data<char>(), text.size());
  }
  std::string_view view() const { return {bytes.data<char>(), static_cast<size_t>(bytes.count())}; }
};

template <class V>
struct MapEntry : Message {
  std::string key;
  V value;

  static void Fields(auto& m, auto&& field) {
    field(1, "key", m.key);
    field(2, "value", m.value);
  }
};

template <class V>
using Map = std::vector<MapEntry<V>>;

// The value for `key`, or null. The last of several wins.
template <class V>
const V* Find(const Map<V>& map, std::string_view key) {
  for (auto entry = map.rbegin(); entry != map.rend(); ++entry) {
    if (entry->key == key) return &entry->value;
  }
  return nullptr;
}

// The value of an optional field, made present first.
template <class T>
T& Present(std::optional<T>& field) {
  return field ? *field : field.emplace();
}
template <class T>
T& Present(Box<T>& field) {
  if (!field) field = std::make_shared<T>();
  return *field;
}

}  // namespace runnel
