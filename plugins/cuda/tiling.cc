#include "cuda/tiling.h"

#include <algorithm>

namespace runnel::cuda {
namespace {

// The weights are a least-squares fit to the times of 28 tilings on the layers of three networks,
// on a Hopper card. Only that of arithmetic is a guess.
double Microseconds(const Tiling& t, const Tiling::Work& work, const Card& card) {
  const auto steps = static_cast<double>(t.steps),
             rounds = static_cast<double>(CeilDiv(t.blocks, card.processors));
  const double area = t.rows * t.columns / 1024.0;
  const double step = area * (work.tensor_cores ? 0.01 : 0.2) + 0.0023 * work.lookups * t.rows;
  const double block =
      0.17 + 0.175 * area + (t.parts > 1 ? 0.2 * area * t.layers : 0) + steps * step;
  // A wide cluster of large blocks finds no room beside the kernel before it.
  const bool crowds = t.parts >= 4 && t.shared_bytes > card.shared_bytes / 3;
  return rounds * block + steps * (0.154 + 1.07 / t.stages + (crowds ? 0.015 * area : 0)) +
         (t.parts > 1 ? 0.14 : 0);
}

}  // namespace

Tiling::Tiling(const Work& work, const Card& card, int rows, int columns, int parts)
    : rows(rows),
      columns(columns),
      parts(parts),
      step(128 / work.element_size),
      steps(CeilDiv(work.depth, int64_t{step} * parts)),
      blocks(work.batch * CeilDiv(work.rows, rows) * CeilDiv(work.columns, columns) * parts),
      layers(steps > 2 && rows * columns <= 64 * 64 ? 2 : 1) {
  // Up to eight warps, with parts that are as square as can be.
  while (threads() < 256) {
    const int high = rows / warp_rows, wide = columns / warp_columns;
    if (high == 16 && wide == 8) break;
    (high > 16 && high >= wide ? warp_rows : warp_columns) *= 2;
  }
  const auto size = [&](bool depth_is_inner, int lines) {
    return depth_is_inner ? lines * (step + 4) : step * (lines + 8);
  };
  const int stage =
      (size(work.left_depth_is_inner, rows) + size(work.right_depth_is_inner, columns)) *
      work.element_size;
  const int sums = layers * rows * (columns + 8) * work.element_size;
  // Half of the memory is left for the next kernel. Many blocks hide each other's waits, and take
  // less.
  const int room =
      card.shared_bytes / (blocks > card.processors ? 4 : 2) - 2048 - (parts > 1 ? sums : 0);
  stages = static_cast<int>(std::min<int64_t>(steps, std::clamp(room / stage, 2, 12)));
  shared_bytes = parts > 1 ? stages * stage + sums : std::max(stages * stage, sums);
}

Tiling Tiling::Choose(const Work& work, const Card& card) {
  Tiling best(work, card, 16, 16, 1);
  for (const int rows : {16, 32, 64, 128}) {
    for (const int columns : {16, 32, 64}) {
      for (int parts = 1; parts <= (card.has_clusters() ? 8 : 1); parts *= 2) {
        const Tiling tiling(work, card, rows, columns, parts);
        if (tiling.shared_bytes <= card.shared_bytes &&
            Microseconds(tiling, work, card) < Microseconds(best, work, card))
          best = tiling;
      }
    }
  }
  return best;
}

}  // namespace runnel::cuda
