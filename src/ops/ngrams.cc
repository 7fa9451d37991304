// Runs of neighbouring words.
#include "ops/family.h"

namespace runnel {
namespace {

// Makes the n-grams of one row at a time.
class NGrams {
 public:
  explicit NGrams(const Call& c)
      : separator_(c.String("separator")),
        left_(c.String("left_pad")),
        right_(c.String("right_pad")),
        pad_(c.Int("pad_width")) {}

  int64_t Count(int64_t length, int64_t width) const {
    return std::max<int64_t>(0, length + 2 * Padding(width) - width + 1);
  }

  void Write(std::span<const TString> words, int64_t width, TString*& out) {
    const int64_t length = std::ssize(words);
    for (int64_t first = -Padding(width); first < Count(length, width) - Padding(width); ++first) {
      text_.clear();
      for (int64_t i = first; i < first + width; ++i) {
        if (i > first) text_ += separator_;
        text_ += i < 0 ? left_ : i < length ? words[i].view() : right_;
      }
      *out++ = text_;
    }
  }

 private:
  int64_t Padding(int64_t width) const { return pad_ < 0 ? width - 1 : std::min(pad_, width - 1); }

  std::string_view separator_, left_, right_;
  int64_t pad_;
  std::string text_;
};

void RunNGrams(Context& x) {
  const Call& c = x.call();
  const Ints splits = x.in(1).ToInts();
  const Ints& widths = c.IntList("ngram_widths");
  const bool preserve = c.Bool("preserve_short_sequences");
  if (splits.empty()
          ? x.in(0).count() > 0
          : splits[0] != 0 || splits.back() != x.in(0).count() || !std::ranges::is_sorted(splits)) {
    Fail(Code::kInvalidArgument, "{} are not row splits for {} strings", ListToString(splits),
         x.in(0).count());
  }
  for (const int64_t width : widths)
    Require(width > 0 && width <= INT32_MAX, "an n-gram cannot have the width {}", width);
  NGrams grams(c);
  // A row that is too short for every width becomes one n-gram, if it is to be preserved.
  const auto for_each_width = [&](size_t row, const auto& visit) {
    const int64_t length = splits[row + 1] - splits[row];
    bool any = x.in(0).count() == 0;
    for (size_t i = 0; i < widths.size() && x.in(0).count() > 0; ++i) {
      any |= grams.Count(length, widths[i]) > 0;
      visit(length, widths[i]);
    }
    if (preserve && !any && length > 0)
      visit(length, length + 2 * std::clamp<int64_t>(c.Int("pad_width"), 0, INT32_MAX));
  };
  Ints out_splits(splits.size());
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    out_splits[row + 1] = out_splits[row];
    for_each_width(row, [&](int64_t length, int64_t width) {
      out_splits[row + 1] += grams.Count(length, width);
    });
  }
  auto* out = x.Allocate(0, {splits.empty() ? 0 : out_splits.back()}).data<TString>();
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    for_each_width(row, [&](int64_t length, int64_t width) {
      grams.Write(x.in(0).flat<TString>().subspan(splits[row], length), width, out);
    });
  }
  x.out(1) = Tensor::OfInts(out_splits, c.out_dtype(1));
}

constexpr Op kOps[] = {
    {.signature =
         "StringNGrams(data: string, data_splits: Tsplits) -> (ngrams: string, ngrams_splits: "
         "Tsplits) {separator: string, ngram_widths: list(int) >= 0, left_pad: string, right_pad: "
         "string, pad_width: int, preserve_short_sequences: bool, Tsplits: indices = int64}",
     .summary = "Joins each run of neighbouring strings in the rows of a ragged tensor.",
     .shape =
         [](Call& c) {
           c.out(0) = Shape::OfRank(1);
           c.out(1) = c.ShapeOfRank(1, 1);
         },
     .run = RunNGrams,
     .traits = kAllocates | kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
