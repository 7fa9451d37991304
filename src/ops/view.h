#pragma once

#include "graph/call.h"

namespace runnel {

// Once its shapes are known, every slice, transpose, broadcast and reshape is a call of "_View".
// These return null for any other value.

const StridedView* ViewOf(const Value* value);
// The value that has the same elements in the same order, in another shape.
Value* ReshapeSource(const Value* value);

inline Value* SkipReshape(Value* value) {
  Value* source = ReshapeSource(value);
  return source ? source : value;
}

}  // namespace runnel
