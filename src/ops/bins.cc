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

// Each row of the output counts its own share of the values.
void CountInto(const Context& x, bool binary) {
  const Tensor& out = x.out();
  const int64_t size = out.shape().back();
  const int64_t share = x.in(0).count() / (out.count() / size);
  auto* bins = x.scratch().Get<int64_t>(x.in(0).count());
  Dispatch(Indices{}, x.in(0).dtype(), [&]<class T> {
    const T* values = x.in<T>(0);
    T least = 0;
    for (int64_t first = 0, i = 0; first < out.count(); first += size) {
      for (const int64_t end = i + share; i < end; ++i) {
        least = std::min(least, values[i]);
        bins[i] = values[i] < size ? first + values[i] : -1;
      }
    }
    Require(least == 0, "cannot count the negative value {}", least);
  });
  FillWithZeros(out);
  ScatterRows(binary ? Combine::kReplace : Combine::kAdd,
              binary || x.in(2).count() == 0 ? Tensor::Scalar(out.dtype(), 1) : x.in(2),
              IntSpan(bins, x.in(0).count()), 1, out);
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
