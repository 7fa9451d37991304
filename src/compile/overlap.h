#pragma once

#include "graph/call.h"

namespace runnel {

// Starts each collective as early as it can, and finishes it as late. So the gradients of a
// network's last layers travel while those of its first are computed. Starts keep their order, and
// nothing passes a call with other effects.
void OverlapCollectives(Block& block);

}  // namespace runnel
