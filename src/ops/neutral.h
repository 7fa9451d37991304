// Operands that change nothing, such as the 0 of a sum.
#pragma once

#include <algorithm>

#include "graph/call.h"

namespace runnel {

// Whether input i is `number`, and leaves the other input's shape as it is.
inline bool IsNeutral(const Call& c, int i, double number) {
  return c.inputs[i]->AsNumber() == number &&
         c.shape(i).rank() <= std::max(0, c.shape(1 - i).rank());
}

// The `lower` that drops one. The first operand counts only if the op commutes.
template <int kNeutral, bool kCommutes>
Lowered DropNeutral(Builder& /*b*/, const Call& c) {
  if (IsNeutral(c, 1, kNeutral)) return c.inputs[0];
  return kCommutes && IsNeutral(c, 0, kNeutral) ? Lowered(c.inputs[1]) : Lowered();
}

}  // namespace runnel
