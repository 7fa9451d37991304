#pragma once

#include <map>

#include "graph/function_library.h"

namespace runnel {

// Far beyond any exported model, and well within a thread's stack. Recursion ends here.
inline constexpr int kMaxCallDepth = 64;

// Calls and loops can blow a small file up. This counts the nodes that a compilation visits, and
// refuses early what is bound to have too many. Once it has thrown, it always does.
class InliningBudget {
 public:
  explicit InliningBudget(const FunctionLibrary& library) : library_(library) {}

  // For one node. `outermost` is the function that the graph itself calls to reach it, or null.
  void Spend(const Function* outermost);

 private:
  int64_t InlinedSize(const Function& function, int depth);

  const FunctionLibrary& library_;
  int64_t spent_ = 0;
  std::map<const Function*, int64_t> sizes_;
};

}  // namespace runnel
