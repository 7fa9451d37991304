// Random numbers. A seeded op gives TensorFlow's exact stream.
#include <bit>
#include <random>

#include "ops/family.h"

namespace runnel {
namespace {

// Philox 4x32 with ten rounds: four words for each value of a 128-bit counter.
std::array<uint32_t, 4> Philox(uint64_t key, __uint128_t counter) {
  auto c = std::bit_cast<std::array<uint32_t, 4>>(counter);
  auto k = std::bit_cast<std::array<uint32_t, 2>>(key);
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xd2511f53} * c[0];
    const uint64_t second = uint64_t{0xcd9e8d57} * c[2];
    c = {static_cast<uint32_t>(second >> 32) ^ c[1] ^ k[0], static_cast<uint32_t>(second),
         static_cast<uint32_t>(first >> 32) ^ c[3] ^ k[1], static_cast<uint32_t>(first)};
    k = {k[0] + 0x9e3779b9, k[1] + 0xbb67ae85};
  }
  return c;
}

// One node's position in its stream. It belongs to the session, so all plans continue it.
struct Stream : Object {
  Stream(uint64_t seed, uint64_t seed2) : key(seed), start(__uint128_t{seed2} << 64) {
    if (seed != 0 || seed2 != 0) return;
    std::random_device device;
    key = std::uniform_int_distribution<uint64_t>()(device);
    start = __uint128_t{std::uniform_int_distribution<uint64_t>()(device)} << 64;
  }

  // TensorFlow sets aside 256 counters for each output, whatever it uses.
  __uint128_t Reserve(int64_t outputs) { return start + used.fetch_add(256 * outputs); }

  uint64_t key;
  __uint128_t start;
  std::atomic<uint64_t> used = 0;
};

// In [0, 1): random mantissa bits under the exponent of 1, minus 1.
template <class T>
T Uniform(const uint32_t* words) {
  if constexpr (sizeof(T) == 4) {
    return std::bit_cast<float>(0x3f800000 | (words[0] & 0x7fffff)) - 1;
  } else {
    return std::bit_cast<double>(uint64_t{0x3ff00000 | (words[0] & 0xfffff)} << 32 | words[1]) - 1;
  }
}

Kernel PrepareUniform(const Call& c) {
  const std::shared_ptr<Stream> stream = c.environment->resources.Get<Stream>(
      "", fmt::format("{}", static_cast<const void*>(c.origin)), c.Int("seed"), c.Int("seed2"));
  return Dispatch(Floats{}, c.out_dtype(), [&]<class T>() -> Kernel {
    return [stream](Context& x) {
      constexpr int64_t kGroup = 16 / sizeof(T);
      const int64_t count = x.out().count();
      const __uint128_t first = stream->Reserve(count);
      ParallelFor(CeilDiv(count, kGroup), 2.0 * static_cast<double>(count),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t group = begin; group < end; ++group) {
                      const std::array<uint32_t, 4> words = Philox(stream->key, first + group);
                      for (int64_t i = 0; i < std::min(kGroup, count - group * kGroup); ++i) {
                        x.out<T>()[group * kGroup + i] = Uniform<T>(&words[i * 4 / kGroup]);
                      }
                    }
                  });
    };
  });
}

constexpr Op kOps[] = {
    {.signature = "RandomUniform(shape: T) -> (output: dtype) {seed: int = 0, seed2: int = 0, "
                  "dtype: floats, T: indices}",
     .summary = "Random numbers in [0, 1). If both seeds are 0, each session picks its own.",
     .shape = [](Call& c) { c.out() = c.ValueAsShape(0); },
     .prepare = PrepareUniform,
     .traits = kStateful | kReadOnly | kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
