// Splitting strings into the rows of a sparse tensor.
#include <array>

#include "format/numbers.h"
#include "ops/strings.h"

namespace runnel {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

void SplitShape(Call& c) {
  c.ShapeOfRank(0, 1);
  c.ShapeOfRank(1, 0);
  c.out(0) = {kUnknownDim, 2};
  c.out(1) = {kUnknownDim};
  c.out(2) = {2};
}

// split(text, add) calls add(piece) for each piece. It runs twice: to count, and then to copy.
void SplitRows(Context& x, const auto& split) {
  const int64_t rows = x.in(0).count();
  const TString* texts = x.in<TString>(0);
  Ints firsts(rows + 1);
  ParallelFor(rows, StringNanoseconds(x.in(0), 40), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      int64_t count = 0;
      split(texts[row].view(), [&](std::string_view /*piece*/) { ++count; });
      firsts[row + 1] = count;
    }
  });
  x.out(2) = Tensor::OfInts(Ints{rows, std::ranges::max(firsts)});
  for (int64_t row = 0; row < rows; ++row) firsts[row + 1] += firsts[row];
  auto* indices = x.Allocate(0, {firsts.back(), 2}).data<std::array<int64_t, 2>>();
  auto* pieces = x.Allocate(1, {firsts.back()}).data<TString>();
  ParallelFor(rows, 20.0 * firsts.back(), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin, i = firsts[begin]; row < end; ++row) {
      split(texts[row].view(), [&](std::string_view piece) {
        indices[i] = {row, i - firsts[row]};
        pieces[i++] = piece;
      });
    }
  });
}

void RunSplit(Context& x) {
  const std::string_view delimiters = TextOf(x.in(1));
  const bool skip_empty = x.call().Bool("skip_empty");
  std::array<bool, 256> delimits = {};
  for (const uint8_t byte : delimiters) delimits[byte] = true;
  SplitRows(x, [&](std::string_view text, const auto& add) {
    if (delimiters.empty() || text.empty()) {
      for (const char& byte : text) add({&byte, 1});
      return;
    }
    for (size_t start = 0, end = 0; start <= text.size(); start = ++end) {
      while (end < text.size() && !delimits[static_cast<uint8_t>(text[end])]) ++end;
      if (end > start || !skip_empty) add(text.substr(start, end - start));
    }
  });
}

// As Python's str.split(), which TensorFlow follows but for a last piece that is empty.
void RunSplitV2(Context& x) {
  const std::string_view separator = TextOf(x.in(1));
  const int64_t most = x.call().Int("maxsplit");
  SplitRows(x, [&](std::string_view text, const auto& add) {
    const auto skip_spaces = [&] { text = {std::ranges::find_if_not(text, IsSpace), text.end()}; };
    if (separator.empty() && most != 0) skip_spaces();
    for (int64_t splits = 0; splits != most; ++splits) {
      if (separator.empty()) {
        if (text.empty()) return;
        const std::string_view word(text.begin(), std::ranges::find_if(text, IsSpace));
        add(word);
        text.remove_prefix(word.size());
        skip_spaces();
      } else {
        const size_t end = separator.size() == 1 ? text.find(separator[0]) : text.find(separator);
        if (end == kNowhere) break;
        add(text.substr(0, end));
        text.remove_prefix(end + separator.size());
      }
    }
    add(text);
  });
}

constexpr Op kOps[] = {
    {.signature = "StringSplit(input: string, delimiter: string) -> (indices: int64, values: "
                  "string, shape: int64) {skip_empty: bool = true}",
     .summary =
         "Splits at any byte of `delimiter`, or into bytes if it is empty, giving a sparse tensor.",
     .shape = SplitShape,
     .run = RunSplit,
     .traits = kAllocates | kAnyRank},
    {.signature = "StringSplitV2(input: string, sep: string) -> (indices: int64, values: string, "
                  "shape: int64) {maxsplit: int = -1}",
     .summary =
         "Splits at `sep`, or at runs of white space if it is empty, giving a sparse tensor.",
     .shape = SplitShape,
     .run = RunSplitV2,
     .traits = kAllocates | kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
