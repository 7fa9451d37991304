// Functions made from the nodes of a graph.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runnel/graph.h"

namespace runnel {

struct FunctionSpec {
  std::string name, description;
  bool append_hash = false;  // To the name, so that different bodies get different names.
  // By default, every node but those whose one output is an argument.
  std::optional<std::vector<const Node*>> body;
  std::vector<Port> arguments, results;
  std::vector<std::string> result_names;  // None, or one for each.
  std::vector<const Node*> effects;
  std::vector<std::string> effect_names;  // None, or one for each.
};

FunctionDef MakeFunction(const Graph& graph, const FunctionSpec& spec);

}  // namespace runnel
