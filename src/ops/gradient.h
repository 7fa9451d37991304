// What the gradients of many ops share.
#pragma once

#include "graph/builder.h"

namespace runnel {

// The gradient of an op that is constant almost everywhere, or that only looks at shapes.
inline Values NoGradient(Builder& /*b*/, const Call& c, const Values& /*gradients*/) {
  return Values(c.inputs.size());
}

// The gradient of an op that hands its first input on.
inline Values PassGradient(Builder& /*b*/, const Call& c, const Values& gradients) {
  Values result(c.inputs.size());
  result[0] = gradients[0];
  return result;
}

// The gradient of `x`, from that of a tensor to which `x` was broadcast.
Value* SumToShapeOf(Builder& b, Value* gradient, Value* x);

}  // namespace runnel
