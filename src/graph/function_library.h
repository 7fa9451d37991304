#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "graph/node_set.h"

namespace runnel {

class FunctionLibrary;

// A function with its attributes filled in. Each argument is a placeholder.
struct Function {
  std::string name;
  NodeSet nodes;
  std::vector<const Node*> arguments;
  std::vector<Port> results;
  std::vector<const Node*> effects;  // Nodes that run whether or not a result needs them.
};

// A function of one op's node, with an argument for each input.
Function FunctionOfNode(NodeDef def, const FunctionLibrary& library);

// A graph's functions. A body is parsed and checked only when it is first called. The const methods
// are thread-safe.
class FunctionLibrary {
 public:
  // Returns the names that were new. Throws, adding none, if a name is taken by another function.
  std::vector<std::string> Add(FunctionDefLibrary library);
  void Remove(const std::vector<std::string>& names);

  // Null if there is no such function.
  const OpDef* FindSignature(const std::string& name) const;
  // The function that was named as this one's gradient; null if there is none.
  const std::string* FindGradient(const std::string& name) const;
  const Function& Instantiate(const std::string& name, const Map<AttrValue>& attrs) const;

  int size() const { return static_cast<int>(defs_.size()); }
  FunctionDefLibrary ToDef() const;

 private:
  std::map<std::string, LazyFunctionDef> defs_;
  std::map<std::string, std::string> gradients_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Function> instances_;  // By name and attributes.
};

}  // namespace runnel
