#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "graph/node_set.h"

namespace runnel {

// A function with its attributes filled in. Each argument is a placeholder.
struct Function {
  std::string name;
  NodeSet nodes;
  std::vector<const Node*> arguments;
  std::vector<Port> results;
  std::vector<const Node*> effects;  // Nodes that run whether or not a result needs them.
};

// A graph's functions. A body is parsed and checked only when it is first called. The const methods
// are thread-safe.
class FunctionLibrary {
 public:
  // Returns the names that were new. Throws, adding none, if a name is taken by another function.
  std::vector<std::string> Add(FunctionDefLibrary library);
  void Remove(const std::vector<std::string>& names);

  // Null if there is no such function.
  const OpDef* FindSignature(const std::string& name) const;
  const Function& Instantiate(const std::string& name, const Map<AttrValue>& attrs) const;

  FunctionDefLibrary ToDef() const;

 private:
  std::map<std::string, LazyFunctionDef> defs_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Function> instances_;  // By name and attributes.
};

}  // namespace runnel
