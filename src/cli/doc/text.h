#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace runnel::doc {

// The pieces between any of the separators, but for empty ones.
inline std::vector<std::string_view> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
    pieces.push_back(text.substr(at, text.find_first_of(separators, at) - at));
    at += pieces.back().size();
  }
  return pieces;
}

inline std::string Replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

// "a, b and c".
template <class Text>
std::string Enumerated(const std::vector<Text>& items, std::string_view conjunction) {
  std::string result;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) result += i + 1 < items.size() ? ", " : ' ' + std::string(conjunction) + ' ';
    result += items[i];
  }
  return result;
}

// Each item as a code span of Markdown.
template <class Text>
std::vector<std::string> AsCode(const std::vector<Text>& items) {
  std::vector<std::string> spans;
  for (const Text& item : items) spans.push_back('`' + std::string(item) + '`');
  return spans;
}

}  // namespace runnel::doc
