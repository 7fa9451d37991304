#pragma once

#include <memory>

#include "plan/plan.h"

namespace runnel {

struct ScheduleOptions {
  bool optional = false;  // The block may never run.
  bool serial = false;    // It runs on one thread.
};

// Places a block's values in memory and prepares its kernels. A call that has no kernel throws now,
// unless it may never run.
Plan Schedule(std::shared_ptr<const Block> block, ScheduleOptions options = {});

}  // namespace runnel
