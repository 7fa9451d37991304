#pragma once

#include <memory>

#include "graph/graph.h"

namespace runnel {

// The name of the op, and of the function that it calls.
inline constexpr const char* kSymbolicGradient = "SymbolicGradient";

// A graph with all the functions of `library`, and one more, named `name`. It computes what a node
// of the op SymbolicGradient with these attributes does.
std::shared_ptr<Graph> WithSymbolicGradient(const Graph& library, const Map<AttrValue>& attrs,
                                            const std::string& name);

}  // namespace runnel
