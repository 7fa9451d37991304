#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/node.h"

namespace runnel {

class FunctionLibrary;

// Nodes, linked and checked: the contents of a graph or of a function's body.
class NodeSet {
 public:
  // Adds all of `defs`, in any order, or throws and adds none. Ops that Runnel lacks are let in;
  // they fail only when they are needed.
  void Add(std::vector<NodeDef> defs, const FunctionLibrary& library);

  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& operator[](int id) const { return *nodes_[id]; }

  // Null if there is none.
  const Node* Find(std::string_view name) const;
  // Throws `code`, suggesting the nearest name, if there is none.
  const Node& Get(std::string_view name, Code code) const;
  // "node" or "node:1".
  Port GetPort(std::string_view name, Code code) const;

 private:
  void Link(Node& node) const;
  void CheckAcyclic(int first) const;

  std::vector<std::unique_ptr<Node>> nodes_;
  std::unordered_map<std::string_view, const Node*> by_name_;
};

}  // namespace runnel
