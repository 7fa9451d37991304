#pragma once

#include "graph/call.h"

namespace runnel {

// Whether a static call is pure, and all its outputs are empty.
bool HasNothingToCompute(const Call& call);

// Whether the call's kernel sets its outputs, rather than filling ones that it is given.
bool MakesOwnOutputs(const Call& call);

// The kernel for a static call, by whichever means its op offers.
Kernel MakeKernel(const Call& call);

}  // namespace runnel
