#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/attrs.h"
#include "graph/op.h"
#include "runnel/node.h"

namespace runnel {

class FunctionLibrary;

// In the attribute "_class", this and a name ask for the device of that node.
inline constexpr std::string_view kColocatedWith = "loc:@";
// On a node that gives a variable its first value: the collection that the variable is in.
inline constexpr std::string_view kInitializes = "_initializes";

// Adds the node's name to whatever `step` throws.
void Naming(const NodeDef& def, const auto& step) {
  try {
    step();
  } catch (Error& error) {
    error.AtNode(def.name, def.op);
    throw;
  }
}

// "node", "node:1" or "^node", as a name and an index, which is Port::kControl for the last.
std::pair<std::string_view, int> SplitInput(std::string_view input);

std::string InputName(std::string_view node, int index);
inline std::string InputName(const Port& port) { return InputName(port.node->name(), port.index); }

// Nodes, linked and checked: the contents of a graph or of a function's body.
class NodeSet {
 public:
  // Adds all of `defs`, in any order, or throws and adds none. Ops that Runnel lacks are let in;
  // they fail only when they are needed.
  void Add(std::vector<NodeDef> defs, const FunctionLibrary& library);

  // A node from a builder. Its op must exist, and its inputs too.
  const Node& AddOne(NodeDef def, const FunctionLibrary& library);
  // Drops the latest nodes, which nothing else may use.
  void Truncate(int size);
  // Keeps the name. The types of the inputs are checked only when the node is compiled,
  // since it may take several changes to make them fit again.
  void Replace(int id, NodeDef def, const FunctionLibrary& library);

  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& operator[](int id) const { return *nodes_[id]; }

  // Null if there is none.
  const Node* Find(std::string_view name) const;
  // Throws `code`, suggesting the nearest name, if there is none.
  const Node& Get(std::string_view name, Code code) const;
  // "node" or "node:1".
  Port GetPort(std::string_view name, Code code) const;

 private:
  Node& Append(NodeDef def);
  void FindInputs(Node& node) const;
  void Link(Node& node);
  void SetConsuming(const Node& node, bool consuming);
  void CheckAcyclic(int first) const;

  std::vector<std::unique_ptr<Node>> nodes_;
  std::unordered_map<std::string_view, const Node*> by_name_;
};

}  // namespace runnel
