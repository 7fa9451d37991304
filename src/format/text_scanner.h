#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/error.h"

namespace runnel {

// The tokens of protobuf's text form. Errors give the line.
class TextScanner {
 public:
  // Errors have `code`, and name the text as `what`.
  TextScanner(std::string_view text, Code code, std::string_view what);

  bool AtEnd();
  bool AtString();
  // Takes `c` if it comes next.
  bool Accept(char c);
  void Expect(char c);

  // A name, an enumerator or an unparsed number.
  std::string_view Word();
  // Adjacent quoted strings, joined and unescaped.
  std::string String();
  // Negative values come back in two's complement.
  uint64_t Integer(std::string_view word) const;
  double Real(std::string_view word) const;

  // Skips the value of a field that no table lists.
  void SkipValue();

  [[noreturn]] void Fail(std::string_view problem) const;

 private:
  // The next character that is not a space or in a comment; NUL at the end.
  char Peek();
  void AppendEscape(std::string& out);
  uint32_t Digits(int base, size_t most);

  std::string_view text_;
  size_t at_ = 0;
  Code code_;
  std::string_view what_;
};

}  // namespace runnel
