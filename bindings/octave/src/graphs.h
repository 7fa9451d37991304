// Graphs, whose tensors Octave knows by name.
#pragma once

#include "shapes.h"

namespace runnel_octave {

using Graph = std::shared_ptr<TF_Graph>;

Graph NewGraph();

// "node:index", or "node" for its first output.
TF_Output FindOutput(const Graph& graph, const std::string& name);
// The node for "^node", or for the name of one that has no outputs; otherwise null.
TF_Operation* FindTarget(const Graph& graph, const std::string& name);

std::string NameOf(TF_Output output);
PartialDims KnownDims(const Graph& graph, TF_Output output);

}  // namespace runnel_octave
