#pragma once

#include <cstdint>
#include <vector>

#include "core/shape.h"

namespace runnel {

struct Labeling {
  Ints labels;
  double log_probability = 0;
};

// The `count` likeliest labelings under connectionist temporal classification, or as many as a beam
// of `width` prefixes ends with. Step t has `classes` log probabilities at scores[t * stride], and
// the last is the blank's. In float or double.
template <class T>
std::vector<Labeling> SearchBeam(const T* scores, int64_t steps, int64_t stride, int64_t classes,
                                 int64_t width, int64_t count);

}  // namespace runnel
