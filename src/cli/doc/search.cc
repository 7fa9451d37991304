#include "cli/doc/search.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "cli/doc/text.h"
#include "format/letter_case.h"

namespace runnel::doc {
namespace {

constexpr int kLettersToAnEdit = 4;
constexpr int kMostEdits = 2;
constexpr size_t kLeastShared = 5;

struct Query {
  std::string key, last_key;  // Of all of it, and of what follows its last dot.
  std::vector<std::string_view> words;
};

// Twice the edits that turn `query` into `key`, or one more than twice those that turn it into a
// start of `key`; nothing if it takes more than `most`. Swapping two neighbours is one edit.
std::optional<int> Misspelling(std::string_view query, std::string_view key, int most) {
  std::vector<int> row(key.size() + 1), above = row, second_above = row;
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < query.size(); ++i) {
    second_above.swap(above);
    above.swap(row);
    row[0] = static_cast<int>(i) + 1;
    for (size_t j = 0; j < key.size(); ++j) {
      row[j + 1] = std::min({above[j] + (query[i] != key[j]), above[j + 1] + 1, row[j] + 1});
      if (i > 0 && j > 0 && query[i] == key[j - 1] && query[i - 1] == key[j])
        row[j + 1] = std::min(row[j + 1], second_above[j - 1] + 1);
    }
    if (std::ranges::min(row) > most) return std::nullopt;
  }
  return std::min(2 * row.back(), 2 * std::ranges::min(row) + 1);
}

bool HasWords(const std::string& summary, const std::vector<std::string_view>& words) {
  const std::string text = ' ' + Lowercase(summary);
  return std::ranges::all_of(words, [&](std::string_view word) {
    return text.find(' ' + Lowercase(word)) != std::string::npos;
  });
}

std::optional<int> FitOf(const Topic& topic, const Query& query) {
  const auto& [key, last_key, words] = query;
  std::optional<int> best;
  const auto consider = [&](int fit) { best = std::min(best.value_or(fit), fit); };
  for (int is_alias = 0; const std::string& name : topic.keys) {
    if (const size_t at = name.find(key); at != std::string::npos)
      consider((name == key ? kName : at == 0 ? kStartOfName : kInName) + is_alias);
    is_alias = 1;
  }
  if (best) return best;
  if (HasWords(topic.summary, words)) return kInSummary;
  const int most = std::min<int>(std::ssize(key) / kLettersToAnEdit, kMostEdits);
  for (const std::string& name : topic.keys) {
    if (const std::optional<int> distance = Misspelling(key, name, most))
      consider(kMisspelled + *distance);
    const size_t shared = std::ranges::mismatch(name, last_key).in1 - name.begin();
    if (shared >= kLeastShared || name == last_key)
      consider(kSharesStart - static_cast<int>(shared));
  }
  return best;
}

const Topic* WrittenAs(std::string_view name) {
  const auto found = std::ranges::find_if(Topics(), [&](const Topic& topic) {
    return topic.name == name || std::ranges::count(topic.aliases, name) > 0;
  });
  return found == Topics().end() ? nullptr : &*found;
}

}  // namespace

std::string AsWritten(std::string_view query) {
  std::string name = Replaced(Replaced(query, "tensorflow.", "tf."), "()", "");
  return WrittenAs(name) ? name : Replaced(Replaced(name, "compat.v1.", ""), "compat.v2.", "");
}

std::vector<Match> Search(std::string_view query) {
  const Query parts = {Key(query), Key(query.substr(query.rfind('.') + 1)), Split(query, " _")};
  if (parts.key.empty()) return {};
  const Topic* written = WrittenAs(AsWritten(query));

  std::vector<Match> matches;
  for (const Topic& topic : Topics()) {
    if (const std::optional<int> fit = &topic == written ? kAsWritten : FitOf(topic, parts))
      matches.push_back({&topic, *fit});
  }
  std::ranges::stable_sort(matches, {}, &Match::fit);
  return matches;
}

}  // namespace runnel::doc
