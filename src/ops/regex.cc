// Regular expressions, in RE2's syntax.
#include "format/regex.h"

#include <mutex>

#include "ops/strings.h"

namespace runnel {
namespace {

// The static ops have as an attribute what the others have as an input.
std::string Argument(const Call& c, int input, std::string_view attr) {
  return c.arity() == 1 ? c.String(attr) : std::string(TextOf(*c.value(input)));
}

void RegexShape(Call& c) {
  for (int i = 1; i < c.arity(); ++i) {
    c.ShapeOfRank(i, 0);
    c.value(i);
  }
  c.out() = c.shape(0);
}

// Threads that share a compiled pattern contend for its lock, so each borrows a copy of its own.
class Patterns {
 public:
  explicit Patterns(const Call& c) : pattern_(Argument(c, 1, "pattern")), idle_{Regex(pattern_)} {}

  // Calls visit(regex, i) for each string of the first input.
  void ForEach(const Context& x, double nanoseconds_each, const auto& visit) {
    ParallelFor(x.in(0).count(), StringNanoseconds(x.in(0), nanoseconds_each),
                [&](int64_t begin, int64_t end) {
                  Regex regex = Borrow();
                  for (int64_t i = begin; i < end; ++i) visit(regex, i);
                  const std::lock_guard lock(mutex_);
                  idle_.push_back(std::move(regex));
                });
  }

 private:
  Regex Borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return Regex(pattern_);
    Regex regex = std::move(idle_.back());
    idle_.pop_back();
    return regex;
  }

  const std::string pattern_;
  std::mutex mutex_;
  std::vector<Regex> idle_;
};

Kernel PrepareMatch(const Call& c) {
  return [patterns = std::make_shared<Patterns>(c)](Context& x) {
    patterns->ForEach(x, 60, [&](const Regex& regex, int64_t i) {
      x.out<bool>()[i] = regex.MatchesAll(x.in<TString>(0)[i].view());
    });
  };
}

Kernel PrepareReplace(const Call& c) {
  return [patterns = std::make_shared<Patterns>(c), rewrite = Argument(c, 2, "rewrite"),
          every_match = c.Bool("replace_global")](Context& x) {
    patterns->ForEach(x, 300, [&](const Regex& regex, int64_t i) {
      std::string text(x.in<TString>(0)[i].view());
      regex.Replace(text, rewrite, every_match);
      x.out<TString>()[i] = text;
    });
  };
}

constexpr Op kOps[] = {
    {.signature = "StaticRegexFullMatch(input: string) -> (output: bool) {pattern: string}",
     .summary = "Whether all of each string matches a pattern.",
     .shape = RegexShape,
     .prepare = PrepareMatch},
    {.signature = "RegexFullMatch(input: string, pattern: string) -> (output: bool)",
     .summary = "StaticRegexFullMatch, with the pattern as an input.",
     .shape = RegexShape,
     .prepare = PrepareMatch},
    {.signature = "StaticRegexReplace(input: string) -> (output: string) {pattern: string, "
                  "rewrite: string, replace_global: bool = true}",
     .summary =
         "Replaces the first or every match of a pattern; \\1 in `rewrite` is its first group.",
     .shape = RegexShape,
     .prepare = PrepareReplace},
    {.signature = "RegexReplace(input: string, pattern: string, rewrite: string) -> (output: "
                  "string) {replace_global: bool = true}",
     .summary = "StaticRegexReplace, with the pattern and the replacement as inputs.",
     .shape = RegexShape,
     .prepare = PrepareReplace},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
