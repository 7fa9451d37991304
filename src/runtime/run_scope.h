#pragma once

#include "core/cancellation.h"
#include "core/thread_pool.h"

namespace runnel {

// Makes this thread, which has come from outside the library, one that runs plans.
class RunScope {
 public:
  RunScope(const RunContext& run, int threads) : run_(run), use_(run_), compute_(threads) {}

 private:
  const RunContext run_;
  const RunContext::Use use_;
  const CallerScope caller_;
  const ComputeScope compute_;
};

}  // namespace runnel
