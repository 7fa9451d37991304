#pragma once

#include <compare>
#include <string>
#include <vector>

#include "format/graph_def.h"
#include "graph/attrs.h"
#include "graph/op.h"

namespace runnel {

struct Node;

// One output of a node. It has TF_Output's layout.
struct Port {
  const Node* node = nullptr;
  int index = 0;

  auto operator<=>(const Port&) const = default;
  // kInvalid if the node's op is one that Runnel lacks.
  DType dtype() const;
  std::string name() const;
};

// A node of a graph as the user gave it. It does not change once it is in a graph.
struct Node {
  NodeDef def;
  int id = 0;  // Its position in the graph.
  // Null for a call of a function by name, and for an op that Runnel lacks.
  const OpType* op = nullptr;
  const OpDef* signature =
      nullptr;  // The op's or the function's; null for an op that Runnel lacks.
  std::vector<Port> inputs;
  std::vector<const Node*> controls;
  std::vector<DType> output_types;

  const std::string& name() const { return def.name; }
  Role role() const { return op ? op->role : Role::kNone; }
  Attrs attrs() const { return Attrs(def.attr); }
  const AttrValue& attr(std::string_view name) const { return attrs().Get(*signature, name); }
  bool TakesReference(size_t input) const {
    return signature && input < signature->input_arg.size() && signature->input_arg[input].is_ref;
  }
  // Throws unless input i may have the type dtypes[i]. kInvalid stands for one that is not known.
  void CheckInputTypes(std::span<const DType> dtypes) const;
  // The shape that a placeholder or variable declares, or that the exporter recorded.
  Shape DeclaredShape(int output) const;
};

inline DType Port::dtype() const {
  return index >= 0 && index < std::ssize(node->output_types) ? node->output_types[index]
                                                              : DType::kInvalid;
}

}  // namespace runnel
