#pragma once

#include "graph/builder.h"

namespace runnel {

// Zeros shaped like `like`, to which each value is added at its flat position, unless that is
// negative.
Value* SumAtPositions(Builder& b, Value* values, Value* positions, Value* like);

}  // namespace runnel
