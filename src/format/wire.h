// The binary form of messages.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "format/message.h"

namespace runnel {
namespace wire {

using Type = protozero::pbf_wire_type;

template <class T>
concept Varint = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T>
constexpr Type TypeOf() {
  if (Varint<T>) return Type::varint;
  if (std::is_same_v<T, float> || std::is_same_v<T, Fixed32>) return Type::fixed32;
  return std::is_same_v<T, double> ? Type::fixed64 : Type::length_delimited;
}

template <MessageType M>
void ReadMessage(std::string_view bytes, M& message, int depth);

template <class T>
void ReadPacked(protozero::pbf_reader& reader, std::vector<T>& values) {
  const auto append = [&](auto range) {
    for (const auto value : range) values.push_back(static_cast<T>(value));
  };
  if constexpr (Varint<T>) append(reader.get_packed_int64());
  if constexpr (std::is_same_v<T, float>) append(reader.get_packed_float());
  if constexpr (std::is_same_v<T, double>) append(reader.get_packed_double());
}

// Returns false, having read nothing, if the wire type does not suit T.
template <class T>
bool ReadField(protozero::pbf_reader& reader, T& value, int depth) {
  if constexpr (OptionalField<T>) {
    using Inner = std::remove_reference_t<decltype(*value)>;
    return reader.wire_type() == TypeOf<Inner>() && ReadField(reader, Present(value), depth);
  } else if constexpr (RepeatedField<T>) {
    using Element = typename T::value_type;
    if (reader.wire_type() == TypeOf<Element>()) {
      Element element{};
      ReadField(reader, element, depth);
      value.push_back(std::move(element));
    } else if (reader.wire_type() == Type::length_delimited) {
      ReadPacked(reader, value);
    } else {
      return false;
    }
    return true;
  } else {
    if (reader.wire_type() != TypeOf<T>()) return false;
    if constexpr (Varint<T>) {
      value = static_cast<T>(reader.get_int64());
    } else if constexpr (std::is_same_v<T, float>) {
      value = reader.get_float();
    } else if constexpr (std::is_same_v<T, double>) {
      value = reader.get_double();
    } else if constexpr (std::is_same_v<T, Fixed32>) {
      value.value = reader.get_fixed32();
    } else {
      const protozero::data_view view = reader.get_view();
      const std::string_view bytes(view.data(), view.size());
      if constexpr (MessageType<T>) ReadMessage(bytes, value, depth + 1);
      if constexpr (std::is_same_v<T, AlignedBytes>) value.Assign(bytes);
      if constexpr (std::is_same_v<T, std::string>) value = bytes;
    }
    return true;
  }
}

template <MessageType M>
void ReadMessage(std::string_view bytes, M& message, int depth) {
  Require(depth <= kMaxMessageDepth, "messages are nested more than {} deep", kMaxMessageDepth);
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  for (const char* start = bytes.data(); reader.next(); start = reader.data().data()) {
    bool read = false;
    M::Fields(message, [&](uint32_t number, std::string_view /*name*/, auto& value) {
      if (number == reader.tag()) read = ReadField(reader, value, depth);
    });
    if (!read) {
      reader.skip();
      message.unknown_fields.append(start, reader.data().data());
    }
  }
}

template <MessageType M>
std::string WriteMessage(const M& message);

// A field at its default value is left out unless it is `present`.
template <class T>
void WriteField(protozero::pbf_writer& writer, uint32_t number, const T& value, bool present) {
  if constexpr (OptionalField<T>) {
    if (value) WriteField(writer, number, *value, true);
  } else if constexpr (RepeatedField<T>) {
    using Element = typename T::value_type;
    if constexpr (Varint<Element>) {
      protozero::packed_field_int64 packed(writer, number);
      for (const Element element : value) packed.add_element(static_cast<int64_t>(element));
    } else if constexpr (std::is_same_v<Element, float>) {
      writer.add_packed_float(number, value.begin(), value.end());
    } else if constexpr (std::is_same_v<Element, double>) {
      writer.add_packed_double(number, value.begin(), value.end());
    } else {
      for (const Element& element : value) WriteField(writer, number, element, true);
    }
  } else if constexpr (MessageType<T>) {
    WriteField(writer, number, WriteMessage(value), present);
  } else if constexpr (std::is_same_v<T, AlignedBytes>) {
    WriteField(writer, number, value.view(), present);
  } else if constexpr (std::is_same_v<T, Fixed32>) {
    if (present || value.value != 0) writer.add_fixed32(number, value.value);
  } else if (present || value != T{}) {
    if constexpr (Varint<T>) {
      writer.add_int64(number, static_cast<int64_t>(value));
    } else if constexpr (std::is_same_v<T, float>) {
      writer.add_float(number, value);
    } else if constexpr (std::is_same_v<T, double>) {
      writer.add_double(number, value);
    } else {
      writer.add_bytes(number, value.data(), value.size());
    }
  }
}

template <MessageType M>
std::string WriteMessage(const M& message) {
  std::string bytes;
  {
    protozero::pbf_writer writer(bytes);
    M::Fields(message, [&](uint32_t number, std::string_view /*name*/, const auto& value) {
      WriteField(writer, number, value, false);
    });
  }
  return bytes += message.unknown_fields;
}

}  // namespace wire

// Throws `code` if the bytes are not an M. `what` names them in the message.
template <MessageType M>
M ParseWire(std::string_view bytes, Code code, std::string_view what) {
  M message;
  try {
    wire::ReadMessage(bytes, message, 0);
  } catch (const protozero::end_of_buffer_exception&) {
    Fail(code, "{} is truncated or corrupt: a field runs past the end of its message", what);
  } catch (const protozero::exception& error) {
    Fail(code, "{} is corrupt or of another format: {}", what, error.what());
  }
  return message;
}

}  // namespace runnel
