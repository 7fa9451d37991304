#pragma once

#include <mutex>
#include <shared_mutex>
#include <string>

#include "graph/function_library.h"
#include "graph/node_set.h"

namespace runnel {

// Nodes and functions. It only grows, so a pointer to a node is good for as long as the graph is.
class Graph {
 public:
  // Adds all of `def`, with names under `prefix` if that is not empty; or throws and adds nothing.
  void Import(GraphDef def, const std::string& prefix = "");
  GraphDef ToDef() const;

  // Throw unless the node or port is one of this graph's.
  void Check(const Node* node) const;
  void Check(const Port& port) const;

  // Hold this while using nodes() or functions() if another thread may import.
  [[nodiscard]] std::shared_lock<std::shared_mutex> Lock() const {
    return std::shared_lock(mutex_);
  }
  const NodeSet& nodes() const { return nodes_; }
  const FunctionLibrary& functions() const { return functions_; }

 private:
  mutable std::shared_mutex mutex_;
  NodeSet nodes_;
  FunctionLibrary functions_;
};

}  // namespace runnel
