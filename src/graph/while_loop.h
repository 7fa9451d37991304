#pragma once

#include <string>
#include <vector>

#include "runnel/graph.h"

namespace runnel {

// A loop's condition or body, built in a graph of its own over placeholders.
struct LoopPart {
  const Graph& graph;
  std::vector<Port> arguments, results;
};

// Adds Enter, Merge, Switch, NextIteration and Exit nodes around copies of the parts, all under
// `name`. Returns the values after the last turn.
std::vector<Port> AddWhileLoop(Graph& graph, const std::string& name,
                               const std::vector<Port>& initial, const LoopPart& condition,
                               const LoopPart& body);

}  // namespace runnel
