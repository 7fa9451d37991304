#pragma once

#include <cstdint>

#include "core/buffer.h"

namespace runnel {

enum class Reduction : uint8_t { kSum, kProduct, kMax, kMin };

// An array seen as [outer, length, inner], around the axis that an op works along.
struct AxisSplit {
  int64_t outer, length, inner;
};

// Reduces the middle axis, in any numeric type. NaN propagates. The order of summation depends only
// on the shape.
template <class T>
void Reduce(Reduction kind, const AxisSplit& split, const T* input, T* out, Scratch& scratch);

}  // namespace runnel
