#include "ops/random_source.h"

#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

// The state of Philox in tensors: the counter's low and high halves.
__uint128_t ReadCounter(const uint64_t* halves) { return __uint128_t{halves[1]} << 64 | halves[0]; }

void WriteCounter(__uint128_t counter, uint64_t* halves) {
  halves[0] = static_cast<uint64_t>(counter);
  halves[1] = static_cast<uint64_t>(counter >> 64);
}

Philox FromSeed(const Tensor& seed) {
  return Dispatch(Indices{}, seed.dtype(),
                  [&]<class T> { return Philox::Scrambled(seed.data<T>()[0], seed.data<T>()[1]); });
}

void KeyCounterShape(Call& c) {
  Unify(c.shape(0), {2});
  c.out(0) = {1};
  c.out(1) = {2};
}

void RunKeyCounter(Context& x) {
  const Philox start = FromSeed(x.in(0));
  *x.out<uint64_t>(0) = start.key;
  WriteCounter(start.counter, x.out<uint64_t>(1));
}

void ReadAndSkipShape(Call& c) {
  c.ShapeOfRank(1, 0);
  c.ShapeOfRank(2, 0);
  c.out() = {3};
}

void RunReadAndSkip(Context& x) {
  RandomSource::CheckAlgorithm(*x.in<int32_t>(1));
  x.in(0).object<Variable>("variable").Update(DType::kInt64, [&](const Tensor& state) {
    Require(state.rank() == 1 && state.count() >= 3,
            "expected the generator's state to be a vector of 3 or more, got the shape {}",
            state.shape());
    auto* words = state.data<uint64_t>();
    std::copy_n(words, 3, x.out<uint64_t>());
    WriteCounter(ReadCounter(words) + *x.in<uint64_t>(2) * kBlocksPerOutput, words);
  });
}

constexpr Op kOps[] = {
    {.signature = "StatelessRandomGetKeyCounter(seed: Tseed) -> (key: uint64, counter: uint64) "
                  "{Tseed: indices = int64}",
     .summary = "The key and counter that a seed stands for.",
     .shape = KeyCounterShape,
     .run = RunKeyCounter,
     .gradient = NoGradient,
     .traits = kAnyRank},
    {.signature = "RngReadAndSkip(resource: resource, alg: int32, delta: uint64) -> (value: int64)",
     .summary = "A random generator's state, which is then moved past `delta` outputs.",
     .shape = ReadAndSkipShape,
     .run = RunReadAndSkip,
     .gradient = NoGradient,
     .traits = kStateful | kInPlace | kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace

RandomSource::RandomSource(const Call& c) {
  if (!c.op->Has(kStateful)) return;
  const int64_t seed = c.Int("seed");
  const int64_t seed2 = c.Int("seed2");
  stream_ = c.environment->resources.Get<Stream>(
      ResourceStore::kOfKernels,
      fmt::format("{} {} {}", static_cast<const void*>(c.origin), seed, seed2), seed, seed2);
}

void RandomSource::CheckInputs(const Call& c) {
  if (c.op->Has(kStateful)) return;
  if (c.arity() == 3) {
    Unify(c.shape(2), {2});
    return;
  }
  Unify(c.shape(1), {1});
  const int64_t words = c.ShapeOfRank(2, 1)[0];
  Require(words >= 2 || words == kUnknownDim, "expected a counter of 2 elements, got {}", words);
  c.ShapeOfRank(3, 0);
}

void RandomSource::CheckAlgorithm(int32_t algorithm) {
  constexpr int32_t kPhilox = 1;
  constexpr int32_t kAutomatic = 3;
  Require(algorithm == kPhilox || algorithm == kAutomatic,
          "the random algorithm must be Philox (1) or automatic (3), not {}", algorithm);
}

Philox RandomSource::Take(const Context& x, uint64_t blocks) const {
  if (stream_) return stream_->start.Skipping(stream_->used.fetch_add(blocks));
  if (x.call().arity() == 3) return FromSeed(x.in(2));
  CheckAlgorithm(*x.in<int32_t>(3));
  return {*x.in<uint64_t>(1), ReadCounter(x.in<uint64_t>(2))};
}

}  // namespace runnel
