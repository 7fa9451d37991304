// Running sums and products along an axis.
#include <cmath>
#include <limits>

#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

// From this many columns on, whole rows are combined by vector code.
constexpr int64_t kWideRow = 8;
// The columns that one task takes; its rows stay in the first-level cache.
constexpr int64_t kStripWidth = 512;

struct LogAddExp {
  template <class T>
  T operator()(T a, T b) const {
    const T larger = a < b ? b : a;
    if (a == b && a == -std::numeric_limits<T>::infinity()) return a;
    return larger + std::log1p(std::exp(-std::abs(a - b)));
  }
};

template <class T, class Combine>
struct Scan {
  // `in` and `out` point to the first row in the order of the scan.
  void Strip(const T* in, T* out, int64_t width) const {
    if (exclusive) {
      std::fill_n(out, width, identity);
      out += step;
    }
    const int64_t rows = split.length - exclusive;
    if (rows == 0) return;
    std::copy_n(in, width, out);
    if (split.inner >= kWideRow) {
      for (int64_t k = 1; k < rows; ++k, out += step)
        combine.loop(out, in + k * step, nullptr, out + step, width);
      return;
    }
    for (int64_t j = 0; j < width; ++j) {
      T total = in[j];
      for (int64_t k = 1, at = j + step; k < rows; ++k, at += step)
        out[at] = total = static_cast<T>(Combine()(total, in[at]));
    }
  }

  void operator()(Context& x) const {
    const int64_t strips = CeilDiv(split.inner, kStripWidth);
    const double nanoseconds = (1 + combine.nanoseconds) * static_cast<double>(x.out().count());
    ParallelFor(split.outer * strips, nanoseconds, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t left = i % strips * kStripWidth;
        const int64_t row = i / strips * split.length + (step < 0 ? split.length - 1 : 0);
        const int64_t start = row * split.inner + left;
        Strip(x.in<T>(0) + start, x.out<T>() + start, std::min(kStripWidth, split.inner - left));
      }
    });
  }

  AxisSplit split;
  int64_t step;  // From one row to the next.
  bool exclusive;
  T identity;
  MapFunction combine;
};

// `op` is the element-wise op that does what Combine does.
template <class List, class Combine>
Kernel ScanKernel(const Call& c, std::string_view op, double identity) {
  const AxisSplit split =
      SplitAround(c.shape(0), NormalizeAxis(c.value(1)->ToInt(), c.shape(0).rank()));
  return Dispatch(List{}, Unsigned(c.dtype(0)), [&]<class T>() -> Kernel {
    return Scan<T, Combine>{split, c.Bool("reverse") ? -split.inner : split.inner,
                            c.Bool("exclusive"), static_cast<T>(identity), FindOp(op)->map(c)};
  });
}

using Summable = WordsAndComplexes::With<float, double>;

void ScanShape(Call& c) {
  c.ShapeOfRank(1, 0);
  if (const std::optional<int64_t> axis = c.ValueAsInt(1)) NormalizeAxis(*axis, c.shape(0).rank());
  SameShape(c);
}

// The scan `op` of `x`, along the call's axis but the other way.
Term Backwards(std::string_view op, const Call& c, Term x) {
  const Attrs attrs = {{"exclusive", c.Bool("exclusive")}, {"reverse", !c.Bool("reverse")}};
  return x.With(attrs, op, Term(x.builder(), c.inputs[1]));
}

Values CumsumGradient(Builder& b, const Call& c, const Values& gradients) {
  return {Backwards("Cumsum", c, {b, gradients[0]}), nullptr};
}

Values CumprodGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term weighted = Term(b, c.outputs[0]) * Term(b, gradients[0]);
  return {Backwards("Cumsum", c, weighted)("DivNoNan", Term(b, c.inputs[0])), nullptr};
}

// The positive and the negative gradients are each summed as logarithms.
Values LogsumexpGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term x(b, c.inputs[0]);
  const Term y(b, c.outputs[0]);
  // An infinite logarithm would make the second derivatives NaN.
  const double lowest = x->dtype == DType::kHalf ? -65504 : -1e38;
  const auto positive_part = [&](Term g) {
    const Term counts = g("Greater", 0);
    const Term log = Where(counts, Where(counts, g, 1)("Log") - y, lowest);
    return (Backwards("CumulativeLogsumexp", c, log) + x)("Exp");
  };
  const Term g(b, gradients[0]);
  return {positive_part(g) - positive_part(-g), nullptr};
}

constexpr Op kOps[] = {
    {.signature = "Cumsum(x: T, axis: Tidx) -> (out: T) {exclusive: bool = false, reverse: bool = "
                  "false, T: numbers, Tidx: indices = int32}",
     .summary = "The cumulative sum along an axis.",
     .shape = ScanShape,
     .prepare = [](const Call& c) { return ScanKernel<Summable, std::plus<>>(c, "AddV2", 0); },
     .gradient = CumsumGradient,
     .traits = kWidensHalves},
    {.signature = "Cumprod(x: T, axis: Tidx) -> (out: T) {exclusive: bool = false, reverse: bool = "
                  "false, T: numbers, Tidx: indices = int32}",
     .summary = "The cumulative product along an axis.",
     .shape = ScanShape,
     .prepare = [](const Call& c) { return ScanKernel<Summable, std::multiplies<>>(c, "Mul", 1); },
     .gradient = CumprodGradient,
     .traits = kWidensHalves},
    {.signature = "CumulativeLogsumexp(x: T, axis: Tidx) -> (out: T) {exclusive: bool = false, "
                  "reverse: bool = false, T: floats, Tidx: indices = int32}",
     .summary = "The logarithm of the running sum of exponentials along an axis.",
     .shape = ScanShape,
     .prepare =
         [](const Call& c) {
           return ScanKernel<Floats, LogAddExp>(c, "_LogAddExp",
                                                -std::numeric_limits<double>::infinity());
         },
     .gradient = LogsumexpGradient,
     .traits = kWidensHalves},
    {.signature = "_LogAddExp(x: T, y: T) -> (z: T)",
     .summary = "log(exp(x) + exp(y)).",
     .map = OnVectors<Simd::kLogAddExp>},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
