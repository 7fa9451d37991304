#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}  // namespace re2

namespace runnel {

// A regular expression in RE2's syntax. Copies share it. Thread-safe.
class Regex {
 public:
  // Throws INVALID_ARGUMENT if the pattern is malformed.
  explicit Regex(std::string_view pattern);

  bool MatchesAll(std::string_view text) const;
  // In `rewrite`, \0 is the match and \1 to \9 are its groups.
  void Replace(std::string& text, std::string_view rewrite, bool every_match) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace runnel
