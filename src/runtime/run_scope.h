#pragma once

#include "core/callers.h"
#include "core/cancellation.h"
#include "core/fed_paths.h"
#include "core/thread_pool.h"

namespace runnel {

// Makes this thread, which has come from outside the library, one that runs plans.
class RunScope {
 public:
  // `feeds` name the paths that the caller lets a model use.
  RunScope(const RunContext& run, int threads, std::span<const Tensor* const> feeds = {})
      : fed_(feeds), run_(run), use_(run_), compute_(threads) {
    run_.fed = &fed_;
  }

 private:
  const FedPaths fed_;
  RunContext run_;
  const RunContext::Use use_;
  const CallerScope caller_;
  const ComputeScope compute_;
};

}  // namespace runnel
