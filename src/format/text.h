// The text form of messages, as in .pbtxt files.
#pragma once

#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "format/message.h"
#include "format/text_scanner.h"
#include "format/wire.h"

namespace runnel {
namespace text {

template <MessageType M>
void ReadMessage(TextScanner& scanner, M& message, char close, int depth);

template <class T>
void ReadScalar(TextScanner& scanner, T& value) {
  const std::string_view word = scanner.Word();
  if constexpr (std::is_floating_point_v<T>) {
    value = static_cast<T>(scanner.Real(word));
  } else if constexpr (std::is_same_v<T, bool>) {
    value = word == "true" || word == "True" || word == "t" || word == "1";
    if (!value && word != "false" && word != "False" && word != "f" && word != "0") {
      scanner.Fail(fmt::format("expected true or false, got '{}'", word));
    }
  } else if constexpr (std::is_same_v<T, DType>) {
    const int number =
        word.starts_with("DT_") ? DTypeEnumerator(word) : static_cast<int>(scanner.Integer(word));
    if (number < 0) scanner.Fail(fmt::format("'{}' is not a dtype", word));
    value = DType{number};
  } else if constexpr (std::is_enum_v<T>) {
    const std::span<const std::string_view> names = EnumeratorNames(value);
    const auto found = std::ranges::find(names, word);
    if (found == names.end())
      scanner.Fail(fmt::format("'{}' is not allowed here{}", word, Suggestion(word, names)));
    value = static_cast<T>(found - names.begin());
  } else {
    const uint64_t bits = scanner.Integer(word);
    if (sizeof(T) < sizeof bits && !std::in_range<T>(static_cast<int64_t>(bits))) {
      scanner.Fail(fmt::format("{} is out of range", word));
    }
    value = static_cast<T>(bits);
  }
}

template <class T>
void ReadField(TextScanner& scanner, T& value, int depth) {
  if constexpr (OptionalField<T>) {
    ReadField(scanner, Present(value), depth);
  } else if constexpr (RepeatedField<T>) {
    const bool list = scanner.Accept('[');
    if (list && scanner.Accept(']')) return;
    do {
      typename T::value_type element{};
      ReadField(scanner, element, depth);
      value.push_back(std::move(element));
    } while (list && scanner.Accept(','));
    if (list) scanner.Expect(']');
  } else if constexpr (requires { typename T::TextForm; }) {
    // A message that keeps part of itself as wire bytes is read in full, and then converted.
    typename T::TextForm full;
    ReadField(scanner, full, depth);
    wire::ReadMessage(wire::WriteMessage(full), value, depth);
  } else if constexpr (MessageType<T>) {
    const bool angled = scanner.Accept('<');
    if (!angled) scanner.Expect('{');
    ReadMessage(scanner, value, angled ? '>' : '}', depth + 1);
  } else if constexpr (std::is_same_v<T, AlignedBytes>) {
    value.Assign(scanner.String());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = scanner.String();
  } else {
    ReadScalar(scanner, value);
  }
}

// A field that the table does not list is skipped, if the message names it in kSkipped or, having
// no such list, is open-ended. So a typing error in a message that people write by hand is
// reported.
template <MessageType M>
void SkipField(TextScanner& scanner, M& message, std::string_view name) {
  if constexpr (requires { M::kSkipped; }) {
    if (std::ranges::find(M::kSkipped, name) == std::end(M::kSkipped)) {
      std::vector<std::string_view> names;
      M::Fields(message, [&](int, std::string_view field, auto&) { names.push_back(field); });
      scanner.Fail(fmt::format("there is no field '{}' here{}", name, Suggestion(name, names)));
    }
  }
  scanner.SkipValue();
}

// "[type.url/package.Type] { ... }" spells out the message within an Any. Other types, and
// extensions, are skipped.
template <MessageType M>
void ReadBracketed(TextScanner& scanner, M& message, int depth) {
  std::string url(scanner.Word());
  while (scanner.Accept('/')) url += fmt::format("/{}", scanner.Word());
  scanner.Expect(']');
  scanner.Accept(':');
  if constexpr (requires { typename M::Expanded; }) {
    if (url.ends_with(M::kExpandedName)) {
      typename M::Expanded inner;
      ReadField(scanner, inner, depth);
      message.type_url = url;
      message.value = wire::WriteMessage(inner);
      return;
    }
  }
  scanner.SkipValue();
}

template <MessageType M>
void ReadNamed(TextScanner& scanner, M& message, int depth) {
  const std::string_view name = scanner.Word();
  scanner.Accept(':');
  bool read = false;
  M::Fields(message, [&](int /*number*/, std::string_view field, auto& value) {
    if (field != name) return;
    ReadField(scanner, value, depth);
    read = true;
  });
  if (!read) SkipField(scanner, message, name);
}

// Reads fields up to `close`, or up to the end of the text if that is NUL.
template <MessageType M>
void ReadMessage(TextScanner& scanner, M& message, char close, int depth) {
  if (depth > kMaxMessageDepth) {
    scanner.Fail(fmt::format("messages are nested more than {} deep", kMaxMessageDepth));
  }
  while (close == '\0' ? !scanner.AtEnd() : !scanner.Accept(close)) {
    scanner.Accept('[') ? ReadBracketed(scanner, message, depth)
                        : ReadNamed(scanner, message, depth);
    if (!scanner.Accept(',')) scanner.Accept(';');
  }
}

}  // namespace text

// Throws `code` if the text is not an M. `what` names it in the message.
template <MessageType M>
M ParseText(std::string_view contents, Code code, std::string_view what) {
  TextScanner scanner(contents, code, what);
  M message;
  text::ReadMessage(scanner, message, '\0', 0);
  return message;
}

}  // namespace runnel
