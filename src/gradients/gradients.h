#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace runnel {

// The nodes that `ys` are computed from, their own too.
std::set<const Node*> Ancestors(std::span<const Port> ys);

// Adds nodes that compute the gradient of the sum of `ys` for each of `xs`, and returns their
// ports. A port has no node if only ops that are not differentiable lead from that x to the ys.
//
// `y_gradients` weigh the ys; if empty, they are all ones. The new nodes' names start with `prefix`
// and a slash, which no other's may; by default it is "gradients", with a number if that is taken.
// Calls, branches and loops on the way gain outputs, with the values that their gradients need.
std::vector<Port> AddGradients(Graph& graph, std::span<const Port> ys, std::span<const Port> xs,
                               std::span<const Port> y_gradients = {},
                               const std::optional<std::string>& prefix = std::nullopt);

}  // namespace runnel
