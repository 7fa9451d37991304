#pragma once

#include <memory>

#include "plan/plan.h"

namespace runnel {

// Places a block's values in memory and prepares its kernels. A call that has no kernel throws now,
// unless it may never run: because it is guarded, or because the whole block is `optional`.
Plan Schedule(std::shared_ptr<const Block> block, bool optional = false);

}  // namespace runnel
