#pragma once

#include <memory>

#include "compile/block_builder.h"
#include "plan/plan.h"

namespace runnel {

// Optimizes and schedules a block. If its calls are on several devices, the plan is one step that
// runs a plan for each, side by side, joined by sends and receives.
Plan PlanOnDevices(Compilation& compilation, std::shared_ptr<Block> block);

}  // namespace runnel
