#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "compile/frames.h"
#include "compile/guarded_block.h"
#include "compile/inlining_budget.h"
#include "compile/placement.h"
#include "graph/function_library.h"

namespace runnel {

// Walks a graph in order and hands each node to a builder. It inlines calls, and turns both kinds
// of branches into guards and both kinds of loops over to CompileLoop().
class Inliner {
 public:
  Inliner(const FunctionLibrary& library, const Devices& devices)
      : library_(library), placement_(devices), budget_(library) {}

  // Compiles what `fetches` and `targets` need, and returns the fetches.
  Bindings Compile(GuardedBlock& scope, const NodeSet& nodes, const std::map<Port, Binding>& feeds,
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

    const NodeSet& nodes;
    int device;  // The caller's.
    const std::map<Port, Binding>& feeds;
    std::unordered_map<const Node*, State> states = {};
    bool in_frame = false;
  };

  void Run(GuardedBlock& scope, const Guard* guard, Activation& activation,
           std::span<const Item> items);
  void RunNode(GuardedBlock& scope, const Guard* guard, Activation& activation, const Node& node);
  Bindings Apply(GuardedBlock& scope, const Guard* guard, const Node& node, const Bindings& inputs);
  Bindings ApplyOp(GuardedBlock& scope, const Guard* guard, const Node& node,
                   const Bindings& inputs);
  static void Send(GuardedBlock& scope, const Guard* guard, const Node& node, const Binding& input);
  void RunFrame(GuardedBlock& scope, const Guard* guard, Activation& activation,
                const Frame& frame);

  // Nulls if control never gets to the function's end.
  Values Inline(GuardedBlock& scope, const Guard* guard, const NameAttrList& callee,
                const Values& arguments, std::span<const DType> result_types);
  Bindings Branch(GuardedBlock& scope, const Guard* guard, const Node& node, const Values& inputs);
  Values While(GuardedBlock& scope, const Guard* guard, const Node& node, const Values& inputs);

  const FunctionLibrary& library_;
  Placement placement_;
  std::map<const Function*, std::vector<Item>> orders_;
  InliningBudget budget_;
  std::vector<const Function*> calling_;  // The outermost first.
};

}  // namespace runnel
