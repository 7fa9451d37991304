#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "compile/frames.h"
#include "compile/scope.h"
#include "graph/function_library.h"

namespace runnel {

// Walks a graph in order and hands each node to a builder. It inlines calls, and turns both kinds
// of branches into guards and both kinds of loops over to CompileLoop().
class Inliner {
 public:
  explicit Inliner(const FunctionLibrary& library) : library_(library) {}

  // Compiles what `fetches` and `targets` need, and returns the fetches.
  Bindings Compile(Scope& scope, const NodeSet& nodes, const std::map<Port, Binding>& feeds,
                   std::span<const Port> fetches, std::span<const Node* const> targets);

 private:
  // One evaluation of a graph or of a function's body.
  struct Activation {
    struct State {
      Bindings outputs;
      bool ran = false;  // False if the node is certainly dead.
      const Guard* guard = nullptr;
    };

    Binding At(const Port& port) const;

    const std::map<Port, Binding>& feeds;
    std::unordered_map<const Node*, State> states = {};
    bool in_frame = false;
  };

  void Run(Scope& scope, const Guard* guard, Activation& activation, std::span<const Item> items);
  void RunNode(Scope& scope, const Guard* guard, Activation& activation, const Node& node);
  Bindings Apply(Scope& scope, const Guard* guard, const Node& node, const Bindings& inputs);
  Bindings ApplyOp(Scope& scope, const Guard* guard, const Node& node, const Bindings& inputs);
  void RunFrame(Scope& scope, const Guard* guard, Activation& activation, const Frame& frame);

  // Nulls if control never gets to the function's end.
  Values Inline(Scope& scope, const Guard* guard, const NameAttrList& callee,
                const Values& arguments, std::span<const DType> result_types);
  Bindings Branch(Scope& scope, const Guard* guard, const Node& node, const Values& inputs);
  Values While(Scope& scope, const Guard* guard, const Node& node, const Values& inputs);

  const FunctionLibrary& library_;
  std::map<const Function*, std::vector<Item>> orders_;
  int depth_ = 0;
};

}  // namespace runnel
