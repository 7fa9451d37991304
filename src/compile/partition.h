#pragma once

#include <memory>

#include "compile/block_builder.h"
#include "plan/parts.h"

namespace runnel {

// Optimizes and schedules a block. If its calls are on several devices, the plan is one step that
// runs a plan for each, side by side, joined by sends and receives.
//
// If some are on other tasks, those are sent what `recipe` writes. From that they compile the same
// block, as its fingerprint must confirm, and take their own parts.
Plan PlanOnDevices(Compilation& compilation, std::shared_ptr<Block> block,
                   FunctionRef<std::string(uint64_t fingerprint)> recipe = {});
Parts OwnParts(Compilation& compilation, Block& block, uint64_t fingerprint);

}  // namespace runnel
