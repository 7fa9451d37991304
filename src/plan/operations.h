#pragma once

#include "graph/call.h"

namespace runnel {

// The multiplications and additions of a product or convolution, by its definition, whatever method
// computes it. 0 for any other call, and if a shape depends on data.
int64_t CountOperations(const Call& call);

}  // namespace runnel
