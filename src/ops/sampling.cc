// Random draws that depend on a tensor: orders, classes and counts.
#include <cmath>

#include "kernels/vector_loops.h"
#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/random_source.h"

namespace runnel {
namespace {

void ShuffleShape(Call& c) {
  RandomSource::CheckInputs(c);
  SameShape(c);
}

template <class T>
void Shuffle(const Philox& start, std::span<T> items) {
  PhiloxWords words(start);
  for (size_t i = 0; i + 1 < items.size(); ++i)
    std::swap(items[i], items[i + words() % static_cast<uint32_t>(items.size() - i)]);
}

Kernel PrepareShuffle(const Call& c) {
  const int64_t rows = c.shape(0).count() > 1 ? c.shape(0)[0] : 1;
  Require(rows <= UINT32_MAX, "cannot shuffle {} rows", rows);
  return [rows, source = RandomSource(c)](Context& x) {
    const Philox start = source.Take(x, CeilDiv(rows - 1, 4));
    const int64_t width = x.in(0).count() / rows;
    if (width == 1) {
      CopyElements(x.in(0), 0, x.out(), 0, rows);
      DispatchStorage(x.in(0).dtype(), [&]<class T> { Shuffle(start, x.out().flat<T>()); });
      return;
    }
    const std::span order(x.scratch().Get<uint32_t>(rows), rows);
    std::iota(order.begin(), order.end(), 0);
    Shuffle(start, order);
    ParallelFor(rows, MemoryNanoseconds(2 * x.out().bytes()), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        CopyElements(x.in(0), order[i] * width, x.out(), i * width, width);
    });
  };
}

void MultinomialShape(Call& c) {
  RandomSource::CheckInputs(c);
  const Shape logits = c.ShapeOfRank(0, 2);
  Require(logits[1] != 0, "there must be a class to draw");
  c.ShapeOfRank(1, 0);
  c.out() = {logits[0], c.ValueAsShape(1).dim_size(0)};
}

// The running sums of exp(logits), up to a factor. A logit that is not finite has no weight.
template <class T>
void Accumulate(std::span<const T> logits, double* sums) {
  static const MapLoop exp = VectorFunction(Simd::kExp, DType::kDouble).loop;
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  T most = std::numeric_limits<T>::lowest();
  for (const T logit : logits) most = logit > most && std::isfinite(logit) ? logit : most;
  for (size_t i = 0; i < logits.size(); ++i)
    sums[i] = std::isfinite(logits[i]) ? double{logits[i]} - most : kNever;
  exp(sums, nullptr, nullptr, sums, std::ssize(logits));
  std::partial_sum(sums, sums + logits.size(), sums);
}

// std::upper_bound without branches, which random targets would defeat.
int64_t CountUpTo(const double* sums, int64_t count, double target) {
  int64_t first = 0;
  for (; count > 1; count -= count / 2)
    first += sums[first + count / 2 - 1] <= target ? count / 2 : 0;
  return first + (sums[first] <= target);
}

// The draws are those that TensorFlow makes on one thread.
Kernel PrepareMultinomial(const Call& c) {
  return [source = RandomSource(c)](Context& x) {
    const int64_t rows = x.in(0).dim(0);
    const int64_t classes = x.in(0).dim(1);
    const int64_t samples = x.out().dim(1);
    const Philox start = source.Take(x, kBlocksPerOutput * rows * 2 * RoundUp(samples, 4));
    ParallelFor(rows, static_cast<double>(rows * (3 * classes + 10 * samples)),
                [&](int64_t begin, int64_t end) {
                  auto* sums = Scratch::OfThread().Get<double>(classes);
                  PhiloxWords words(start.Skipping(begin * samples / 2));
                  for (int64_t skip = begin * samples % 2 * 2; skip > 0; --skip) words();
                  for (int64_t row = begin; row < end; ++row) {
                    Dispatch(Floats{}, x.in(0).dtype(), [&]<class T> {
                      Accumulate<T>(x.in(0).flat<T>().subspan(row * classes, classes), sums);
                    });
                    Dispatch(Indices{}, x.out().dtype(), [&]<class T> {
                      for (T& draw : x.out().flat<T>().subspan(row * samples, samples)) {
                        const uint32_t high = words();
                        draw = static_cast<T>(CountUpTo(
                            sums, classes, UniformDouble(high, words()) * sums[classes - 1]));
                      }
                    });
                  }
                });
  };
}

// One draw from a Poisson distribution: by Knuth's products for small rates, and otherwise by
// Hörmann's transformed rejection, whose constants these are.
class PoissonDraw {
 public:
  PoissonDraw() = default;
  explicit PoissonDraw(double rate)
      : rate_(rate),
        value_(0),
        product_(1),
        term_(rate < kLeastLarge ? std::exp(-rate) : 0.931 + 2.53 * std::sqrt(rate)) {
    Require(!std::isnan(rate), "a rate is NaN");
  }

  // Whether these two uniform numbers finish the draw.
  bool Feed(double u, double v) {
    return rate_ < kLeastLarge ? Multiply(u) || Multiply(v) : Propose(u - 0.5, v);
  }

  template <class T>
  T As() const {
    constexpr T kMost = std::numeric_limits<T>::max();
    return std::is_integral_v<T> && value_ >= static_cast<double>(kMost) ? kMost
                                                                         : static_cast<T>(value_);
  }

 private:
  static constexpr double kLeastLarge = 10;

  bool Multiply(double u) {
    product_ *= u;
    value_ += product_ > term_ ? 1 : 0;
    return product_ <= term_;
  }

  bool Propose(double u, double v) {
    value_ = rate_;
    if (std::isinf(rate_)) return true;
    const double b = term_;
    const double a = -0.059 + 0.02483 * b;
    const double margin = 0.5 - std::abs(u);
    value_ = std::floor((2 * a / margin + b) * u + rate_ + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return true;
    if (value_ < 0 || (margin < 0.013 && v > margin)) return false;
    int sign = 0;
    return std::log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)) <=
           -rate_ + value_ * std::log(rate_) - lgamma_r(value_ + 1, &sign);
  }

  double rate_, value_, product_;
  double term_;  // The product's goal, or the hat's parameter b.
};

void PoissonShape(Call& c) {
  c.ShapeOfRank(0, 1);
  Shape shape = c.ValueAsShape(0);
  if (shape.has_rank() && c.shape(1).has_rank()) c.out() = shape.Append(c.shape(1).sizes());
}

Lowered LowerPoisson(Builder& b, const Call& c) {
  if (c.dtype(1) == DType::kDouble) return {};
  return b("RandomPoissonV2", {c.inputs[0], b.Cast(c.inputs[1], DType::kDouble)},
           c.attrs.With({{"dtype", c.out_dtype()}}));
}

// Draws are numbered rate by rate, though the rates are the output's last axes.
void DrawCounts(const Context& x, const Philox& start, int64_t first, int64_t count) {
  const int64_t rates = x.in(1).count();
  const int64_t samples = x.out().count() / rates;
  PoissonDraw draws[kBlocksPerBatch];
  int64_t places[kBlocksPerBatch];
  for (int64_t i = 0, rate = first / samples, sample = first % samples; i < count; ++i) {
    draws[i] = i > 0 && sample > 0 ? draws[i - 1] : PoissonDraw(x.in<double>(1)[rate]);
    places[i] = sample * rates + rate;
    if (++sample < samples) continue;
    sample = 0;
    ++rate;
  }
  double uniform[2 * kBlocksPerBatch];
  SampleUntilAccepted(
      start.Skipping(first * kBlocksPerOutput), kBlocksPerOutput, count,
      [&](const Philox::Block* blocks, int64_t left) { ToUniform(blocks, left, 52, uniform); },
      [&](int i, int64_t k) { return draws[i].Feed(uniform[2 * k + 1], uniform[2 * k]); });
  Dispatch(Indices::With<float, double>{}, x.out().dtype(), [&]<class T> {
    for (int64_t i = 0; i < count; ++i) x.out<T>()[places[i]] = draws[i].As<T>();
  });
}

Kernel PreparePoisson(const Call& c) {
  return [source = RandomSource(c)](Context& x) {
    const int64_t count = x.out().count();
    const Philox start = source.Take(x, kBlocksPerOutput * count);
    ParallelFor(count, 30 * static_cast<double>(count), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; i += kBlocksPerBatch)
        DrawCounts(x, start, i, std::min(kBlocksPerBatch, end - i));
    });
  };
}

constexpr Op kOps[] = {
    {.signature = "RandomShuffle(value: T) -> (output: T) {seed: int = 0, seed2: int = 0}",
     .summary = "A tensor's rows in a random order.",
     .shape = ShuffleShape,
     .prepare = PrepareShuffle,
     .gradient = NoGradient,
     .traits = kStateful | kReadOnly},
    {.signature =
         "StatelessShuffle(value: T, key: uint64, counter: uint64, alg: int32) -> (output: T)",
     .summary = "RandomShuffle as a function of a key and a counter.",
     .shape = ShuffleShape,
     .prepare = PrepareShuffle,
     .gradient = NoGradient},
    {.signature = "Multinomial(logits: T, num_samples: int32) -> (output: output_dtype) {seed: int "
                  "= 0, seed2: int = 0, T: reals, output_dtype: indices = int64}",
     .summary = "For each row of logits, classes drawn by its softmax.",
     .shape = MultinomialShape,
     .prepare = PrepareMultinomial,
     .gradient = NoGradient,
     .traits = kStateful | kReadOnly | kAnyRank | kWidensHalves},
    {.signature = "StatelessMultinomial(logits: T, num_samples: int32, seed: Tseed) -> (output: "
                  "output_dtype) {T: reals, Tseed: indices = int64, output_dtype: indices = int64}",
     .summary = "Multinomial as a function of a seed.",
     .shape = MultinomialShape,
     .prepare = PrepareMultinomial,
     .gradient = NoGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "RandomPoissonV2(shape: S, rate: R) -> (output: dtype) {seed: int = 0, seed2: "
                  "int = 0, S: indices, R: indices|float32|float64|float16 = float64, dtype: "
                  "indices|float32|float64|float16 = int64}",
     .summary = "Counts drawn from a Poisson distribution for each rate.",
     .shape = PoissonShape,
     .lower = LowerPoisson,
     .prepare = PreparePoisson,
     .gradient = NoGradient,
     .traits = kStateful | kReadOnly | kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
