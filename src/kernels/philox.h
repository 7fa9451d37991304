// Philox 4x32 with ten rounds, the generator behind all of TensorFlow's random numbers. It gives a
// block of four words for each value of a 128-bit counter.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace runnel {

// A position in a stream.
struct Philox {
  using Block = std::array<uint32_t, 4>;

  // The stream of an op's `seed` and `seed2`. If both are 0, it is one picked at random.
  static Philox Seeded(int64_t seed, int64_t seed2);
  // The stream of a stateless op's seed.
  static Philox Scrambled(int64_t seed, int64_t seed2);

  Philox Skipping(uint64_t blocks) const { return {key, counter + blocks}; }
  // Writes the block at each of `offsets` from here.
  void Generate(std::span<const uint64_t> offsets, Block* out) const;
  // Writes the next `count` blocks.
  void Generate(int64_t count, Block* out) const;

  uint64_t key = 0;
  __uint128_t counter = 0;
};

// The words of a stream, one by one.
class PhiloxWords {
 public:
  explicit PhiloxWords(const Philox& start) : next_(start) {}

  uint32_t operator()() {
    const uint32_t at = used_++ % (4 * kBlocks);
    if (at == 0) {
      next_.Generate(kBlocks, blocks_);
      next_.counter += kBlocks;
    }
    return blocks_[at / 4][at % 4];
  }

 private:
  static constexpr int kBlocks = 16;

  Philox next_;
  uint32_t used_ = 0;
  Philox::Block blocks_[kBlocks] = {};
};

// In [0, 1): random mantissa bits under the exponent of 1, minus 1.
inline double UniformDouble(uint32_t high, uint32_t low) {
  return std::bit_cast<double>(uint64_t{0x3ff00000 | (high & 0xfffff)} << 32 | low) - 1;
}

// These turn `count` blocks into four floats or two doubles each. A float in [0, 1) has `bits`
// random bits, which lets it stand for a narrower type.
void ToUniform(const Philox::Block* blocks, int64_t count, int bits, float* out);
void ToUniform(const Philox::Block* blocks, int64_t count, int bits, double* out);
void ToNormal(const Philox::Block* blocks, int64_t count, float* out);
void ToNormal(const Philox::Block* blocks, int64_t count, double* out);

}  // namespace runnel
