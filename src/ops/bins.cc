// Ops that count values into bins.
#include <cmath>

#include "kernels/strided_copy.h"
#include "ops/family.h"
#include "ops/indices.h"

namespace runnel {
namespace {

int64_t BinCount(const Call& c, int input) {
  c.ShapeOfRank(input, 0);
  return Unify(c.ValueAsShape(input), Shape::OfRank(1))[0];
}

void BincountShape(Call& c) {
  c.out() = {BinCount(c, 1)};
  if (c.shape(2).count() > 0) Unify(c.shape(0), c.shape(2));
}

void DenseBincountShape(Call& c) {
  BincountShape(c);
  const Shape& in = c.shape(0);
  Require(in.rank() <= 2, "expected at most a matrix of values, got the shape {}", in);
  if (in.rank() == 2) c.out() = c.out().Inserting(0, in[0]);
  if (!in.has_rank()) c.out() = in;
}

// Each row of the output counts its own share of the values, which are input `first` and are
// followed by the size and the weights. Without `splits`, the shares are equal.
void CountInto(const Context& x, bool binary, int first = 0, IntSpan splits = {}) {
  const Tensor &out = x.out(), &given = x.in(first), &weights = x.in(first + 2);
  const int64_t size = out.shape().back();
  const int64_t rows = out.count() / size;
  auto* bins = x.scratch().Get<int64_t>(given.count());
  Dispatch(Indices{}, given.dtype(), [&]<class T> {
    const T* values = given.data<T>();
    T least = 0;
    for (int64_t row = 0, i = 0; row < rows; ++row) {
      for (const int64_t end = splits.empty() ? i + given.count() / rows : splits[row + 1]; i < end;
           ++i) {
        least = std::min(least, values[i]);
        bins[i] = values[i] < size ? row * size + values[i] : -1;
      }
    }
    Require(least == 0, "cannot count the negative value {}", least);
  });
  FillWithZeros(out);
  ScatterRows(binary ? Combine::kReplace : Combine::kAdd,
              binary || weights.count() == 0 ? Tensor::Scalar(out.dtype(), 1) : weights,
              IntSpan(bins, given.count()), 1, out);
}

void RaggedBincountShape(Call& c) {
  const int64_t splits = c.ShapeOfRank(0, 1)[0];
  Require(splits != 0, "there are no splits");
  c.out() = {splits < 0 ? kUnknownDim : splits - 1, BinCount(c, 2)};
  if (c.shape(3).count() > 0) Unify(c.shape(1), c.shape(3));
}

void RunRaggedBincount(Context& x) {
  const Ints splits = x.in(0).ToInts();
  Require(splits[0] == 0 && splits.back() == x.in(1).count() && std::ranges::is_sorted(splits),
          "the splits must ascend from 0 to {}", x.in(1).count());
  CountInto(x, x.call().Bool("binary_output"), 1, splits);
}

void HistogramShape(Call& c) {
  Unify(c.shape(1), {2});
  c.out() = {BinCount(c, 2)};
  Require(c.out()[0] != 0, "nbins must be positive");
}

void RunHistogram(Context& x) {
  Ints counts(x.out().count());
  const int64_t count = x.in(0).count();
  auto* places = x.scratch().Get<int32_t>(count);
  Dispatch(Indices::With<float, double>{}, x.in(0).dtype(), [&]<class T> {
    const auto low = static_cast<double>(x.in<T>(1)[0]);
    const auto high = static_cast<double>(x.in<T>(1)[1]);
    const auto bins = static_cast<double>(counts.size());
    const double width = high / bins - low / bins;
    Require(width > 0 && std::isfinite(width), "cannot divide the range from {} to {} into bins",
            low, high);
    ParallelFor(count, static_cast<double>(count),
                [=, values = x.in<T>(0)](int64_t begin, int64_t end) {
                  int nans = 0;
                  for (int64_t i = begin; i < end; ++i) nans |= std::isnan(values[i]);
                  Require(nans == 0, "the values must not hold NaN");
                  for (int64_t i = begin; i < end; ++i) {
                    const double place = (static_cast<double>(values[i]) - low) / width;
                    places[i] = static_cast<int32_t>(std::min(bins - 1, std::max(0.0, place)));
                  }
                });
  });
  for (int64_t i = 0; i < count; ++i) ++counts[places[i]];
  const IndexWriter writer(x.out(), count);
  for (int64_t i = 0; const int64_t total : counts) writer.Set(i++, total);
}

constexpr Op kOps[] = {
    {.signature =
         "Bincount(arr: int32, size: int32, weights: T) -> (bins: T) {T: indices|float32|float64}",
     .summary = "How often each value below `size` occurs, or the sum of its weights.",
     .shape = BincountShape,
     .run = [](Context& x) { CountInto(x, false); },
     .traits = kAnyRank},
    {.signature = "DenseBincount(input: Tidx, size: Tidx, weights: T) -> (output: T) {Tidx: "
                  "indices, T: indices|float32|float64, binary_output: bool = false}",
     .summary = "Bincount for each row, or only whether each value occurs in it.",
     .shape = DenseBincountShape,
     .run = [](Context& x) { CountInto(x, x.call().Bool("binary_output")); },
     .traits = kAnyRank},
    {.signature = "RaggedBincount(splits: int64, values: Tidx, size: Tidx, weights: T) -> (output: "
                  "T) {Tidx: indices, T: indices|float32|float64, binary_output: bool = false}",
     .summary = "DenseBincount for rows of different lengths.",
     .shape = RaggedBincountShape,
     .run = RunRaggedBincount,
     .traits = kAnyRank},
    {.signature = "HistogramFixedWidth(values: T, value_range: T, nbins: int32) -> (out: dtype) "
                  "{T: indices|float32|float64, dtype: indices = int32}",
     .summary = "Counts values in equal bins over a range; those outside it join the nearest bin.",
     .shape = HistogramShape,
     .run = RunHistogram,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
