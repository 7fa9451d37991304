#pragma once

#include <map>
#include <string>
#include <vector>

#include "runnel/graph.h"

namespace runnel {

// How the nodes of a GraphDef are made to fit into another graph.
struct Rewiring {
  std::string prefix;                         // Empty, or ends in "/".
  std::map<std::string, std::string> names;   // Those that change other than by the prefix.
  std::map<TensorId, std::string> input_map;  // To inputs as a NodeDef has them.
  std::vector<std::string> control_dependencies;

  std::string NewName(const std::string& name) const;
  void Apply(GraphDef& def) const;
};

}  // namespace runnel
