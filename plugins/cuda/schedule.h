#pragma once

#include "cuda/step.h"

namespace runnel::cuda {

// Neighbouring kernels that do not depend on each other form a wave, and run side by side.
struct Schedule {
  // `in_arena` says which arrays need room.
  Schedule(std::vector<Step> given, const std::vector<Array>& arrays,
           const std::vector<bool>& in_arena);

  std::vector<Step> steps;
  std::vector<bool> joins_wave;  // For each step: it is in the wave of the one before.
  std::vector<int64_t> offsets;  // For each array.
  int64_t arena_bytes = 0;
};

}  // namespace runnel::cuda
