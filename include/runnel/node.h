#pragma once

#include <compare>
#include <span>
#include <string>
#include <vector>

#include "runnel/attrs.h"

namespace runnel {

struct Node;
struct OpType;
enum class Role : uint8_t;

// One output of a node; or, among a node's consumers, one input. It has TF_Output's layout.
struct Port {
  static constexpr int kControl = -1;  // The index of an edge that carries only order.

  const Node* node = nullptr;
  int index = 0;

  auto operator<=>(const Port&) const = default;
  // kInvalid if the node's op is one that Runnel lacks.
  DType dtype() const;
  std::string name() const;
};

// A node of a graph as the user gave it. Its graph owns it.
struct Node {
  NodeDef def;
  int id = 0;  // Its position in the graph.
  // Null for a call of a function by name, and for an op that Runnel lacks.
  const OpType* op = nullptr;
  // The op's or the function's; null for an op that Runnel lacks.
  const OpDef* signature = nullptr;
  std::vector<Port> inputs;
  std::vector<const Node*> controls;
  std::vector<DType> output_types;
  std::vector<Port> consumers;
  bool imported = true;    // It came in a GraphDef, rather than from a builder.
  bool unchecked = false;  // It or an input has been edited, so their types may not fit.

  const std::string& name() const { return def.name; }
  const std::string& type_string() const { return def.op; }
  const std::string& requested_device() const { return def.device; }
  int num_inputs() const { return static_cast<int>(inputs.size()); }
  int num_outputs() const { return static_cast<int>(output_types.size()); }
  DType output_type(int i) const { return Port{this, i}.dtype(); }
  // `def` has only those that were given or inferred; these know the defaults too.
  Attrs attrs() const { return Attrs(def.attr, signature); }

  Role role() const;
  // As given, or else its default. Throws if there is neither.
  const AttrValue& attr(std::string_view name) const { return attrs().Get(*signature, name); }
  // With the defaults that were left out.
  NodeDef FullDef() const;
  bool TakesReference(size_t input) const;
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
