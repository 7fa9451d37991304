// Where a random op's numbers come from, and the ways to go through them.
#pragma once

#include <atomic>
#include <memory>
#include <numeric>

#include "graph/context.h"
#include "kernels/philox.h"

namespace runnel {

// TensorFlow sets aside this many blocks for each output, whatever it uses.
inline constexpr uint64_t kBlocksPerOutput = 256;
// Blocks are made this many at a time, which stay in the first-level cache.
inline constexpr int64_t kBlocksPerBatch = 256;

// A stateful op continues its node's stream. A stateless one has a seed as its input 2, or a key, a
// counter and an algorithm as its inputs 1 to 3.
class RandomSource {
 public:
  explicit RandomSource(const Call& c);

  // Part of the shape rule.
  static void CheckInputs(const Call& c);
  static void CheckAlgorithm(int32_t algorithm);

  // The start of this run's numbers. The next run's begin `blocks` later.
  Philox Take(const Context& x, uint64_t blocks) const;

 private:
  // It belongs to the session, so all plans continue it.
  struct Stream : Object {
    Stream(int64_t seed, int64_t seed2) : start(Philox::Seeded(seed, seed2)) {}

    const Philox start;
    std::atomic<uint64_t> used = 0;
  };

  std::shared_ptr<Stream> stream_;
};

// Rejection sampling for `count` draws, at most a batch, whose streams are `step` blocks apart.
// Each round makes the next block of every unfinished draw, and hands them all to `convert`. Then
// finishes(draw, k) says whether the kth of them was the draw's last.
void SampleUntilAccepted(Philox start, uint64_t step, int64_t count, const auto& convert,
                         const auto& finishes) {
  uint64_t offsets[kBlocksPerBatch];
  int draws[kBlocksPerBatch];
  Philox::Block blocks[kBlocksPerBatch];
  std::iota(draws, draws + count, 0);
  for (; count > 0; ++start.counter) {
    for (int64_t k = 0; k < count; ++k) offsets[k] = draws[k] * step;
    start.Generate({offsets, offsets + count}, blocks);
    convert(blocks, count);
    int64_t left = 0;
    for (int64_t k = 0; k < count; ++k) {
      const int draw = draws[left] = draws[k];
      left += !finishes(draw, k);
    }
    count = left;
  }
}

}  // namespace runnel
