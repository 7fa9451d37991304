#pragma once

#include <vector>

#include "ops/map_chain.h"

namespace runnel {

// The payload of "_UpdateByChain": a chain whose one output replaces a variable's elements, in
// place and atomically. The call's inputs are the handle, and then the chain's inputs other than
// the variable.
struct ChainUpdate {
  MapChain chain;
  std::vector<bool> is_variable;  // For each of the chain's inputs.
  DType dtype;
  Shape shape;
};

}  // namespace runnel
