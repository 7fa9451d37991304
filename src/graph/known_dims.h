#pragma once

#include "graph/call.h"

namespace runnel {

// The dimensions that a vector holds, as far as they follow from the constants and shapes that it
// is cut, joined and cast from. A negative element counts as unknown.
Shape KnownDims(const Value* vector);

}  // namespace runnel
