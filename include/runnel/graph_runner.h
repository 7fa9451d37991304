#pragma once

#include <string>
#include <vector>

#include "runnel/function_runtime.h"
#include "runnel/session.h"

namespace runnel {

// Runs part of a graph once, and keeps nothing.
class GraphRunner {
 public:
  // With `functions`, the run has that runtime's devices and variables; it may be null.
  Status Run(const Graph* graph, FunctionLibraryRuntime* functions, const NamedTensorList& inputs,
             const std::vector<std::string>& output_names, std::vector<Tensor>* outputs) const;
};

}  // namespace runnel
