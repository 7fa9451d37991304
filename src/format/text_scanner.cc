#include "format/text_scanner.h"

#include <algorithm>
#include <charconv>
#include "core/utf8.h"

namespace runnel {
namespace {

bool IsWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '.' || c == '-' || c == '+';
}

bool IsQuote(char c) { return c == '"' || c == '\''; }

}  // namespace

TextScanner::TextScanner(std::string_view text, Code code, std::string_view what)
    : text_(text), code_(code), what_(what) {
  if (text.starts_with("\xef\xbb\xbf")) at_ = 3;  // A byte-order mark, as Windows editors add.
}

char TextScanner::Peek() {
  while ((at_ = std::min(text_.find_first_not_of(" \t\r\n\v\f", at_), text_.size())) <
         text_.size()) {
    if (text_[at_] != '#') return text_[at_];
    at_ = text_.find_first_of("\r\n", at_);
  }
  return '\0';
}

bool TextScanner::AtEnd() { return Peek() == '\0' && at_ == text_.size(); }

bool TextScanner::Accept(char c) {
  if (Peek() != c) return false;
  ++at_;
  return true;
}

void TextScanner::Expect(char c) {
  if (!Accept(c)) Fail(fmt::format("expected '{}'", c));
}

std::string_view TextScanner::Word() {
  if (AtEnd()) Fail("the text ends too soon");
  const size_t start = at_;
  while (at_ < text_.size() && IsWordCharacter(text_[at_])) ++at_;
  if (at_ == start)
    Fail(fmt::format("expected a name or a number, got {:?}", text_.substr(at_, 1)));
  return text_.substr(start, at_ - start);
}

bool TextScanner::AtString() { return IsQuote(Peek()); }

std::string TextScanner::String() {
  if (!AtString()) Fail("expected a quoted string");
  std::string out;
  while (IsQuote(Peek())) {
    const char quote = text_[at_++];
    while (true) {
      if (at_ >= text_.size() || text_[at_] == '\n') Fail("a string has no closing quote");
      const char c = text_[at_++];
      if (c == quote) break;
      c == '\\' ? AppendEscape(out) : out.push_back(c);
    }
  }
  return out;
}

uint32_t TextScanner::Digits(int base, size_t most) {
  const std::string_view digits = text_.substr(at_, most);
  uint32_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc()) Fail("a string has an invalid escape");
  at_ += end - digits.data();
  return value;
}

void TextScanner::AppendEscape(std::string& out) {
  constexpr std::string_view kLetters = "abfnrtv\\'\"?";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"?";
  const char c = at_ < text_.size() ? text_[at_] : '\0';
  if (const size_t index = kLetters.find(c); index != std::string_view::npos) {
    ++at_;
    out += kMeanings[index];
  } else if (c == 'x' || c == 'X') {
    ++at_;
    out += static_cast<char>(Digits(16, 2));
  } else if (c == 'u' || c == 'U') {
    ++at_;
    AppendUtf8(Digits(16, c == 'u' ? 4 : 8), out);
  } else {
    out += static_cast<char>(Digits(8, 3));
  }
}

uint64_t TextScanner::Integer(std::string_view word) const {
  std::string_view digits = word;
  const bool negative = digits.starts_with('-');
  if (negative) digits.remove_prefix(1);
  int base = digits.size() > 1 && digits[0] == '0' ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    digits.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value, base);
  if (error != std::errc() || end != last) Fail(fmt::format("expected an integer, got '{}'", word));
  return negative ? 0 - value : value;
}

double TextScanner::Real(std::string_view word) const {
  double value = 0;
  const char* last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, value);
  const std::string_view suffix(end, last);
  if (error != std::errc() || !(suffix.empty() || suffix == "f" || suffix == "F")) {
    Fail(fmt::format("expected a number, got '{}'", word));
  }
  return value;
}

void TextScanner::SkipValue() {
  int depth = 0;
  do {
    const char c = Peek();
    if (IsQuote(c)) {
      String();
    } else if (c != '\0' && std::string_view("{<[").find(c) != std::string_view::npos) {
      ++depth;
      ++at_;
    } else if (depth > 0 && c != '\0' && !IsWordCharacter(c)) {
      if (c == '}' || c == '>' || c == ']') --depth;
      ++at_;
    } else {
      Word();
    }
  } while (depth > 0);
}

void TextScanner::Fail(std::string_view problem) const {
  const auto line = 1 + std::ranges::count(text_.substr(0, at_), '\n');
  runnel::Fail(code_, "{}, line {}: {}", what_, line, problem);
}

}  // namespace runnel
