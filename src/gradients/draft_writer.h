// Turns the calls of a draft into nodes and functions.
#pragma once

#include "gradients/draft.h"
#include "runnel/function_ref.h"

namespace runnel {

// Which control inputs to keep.
using ControlFilter = bool (*)(const DraftCall* control);
// Those that make a constant in a branch of Switch nodes dead, rather than order effects.
bool IsPivot(const DraftCall* control);

// The calls that `results` and `effects` need, in the draft's order. The search stops at values
// that are given.
std::vector<DraftCall*> NeededCalls(const Values& results, std::span<DraftCall* const> effects,
                                    FunctionRef<bool(Value*)> is_given, ControlFilter keeps);

struct FunctionCut {
  Values parameters;  // Any values of the draft.
  Values results;
  std::vector<DraftCall*> effects = {};
  // The first parameters keep the names of these, by which a custom gradient may know them.
  std::vector<const Node*> namesakes = {};
  // It repeats calls of another function for their values, so they need not wait for its effects.
  bool repeats = false;
};

struct WrittenFunction {
  NameAttrList reference;
  bool stateful = false;
};

// Adds a function to those of the draft's differentiation. Its name starts with `stem`.
WrittenFunction WriteFunction(Draft& draft, std::string_view stem, const FunctionCut& cut);

// How a graph must change to have what a draft of it has.
struct GraphChanges {
  std::vector<NodeDef> nodes;  // Each after its inputs. One whose name is taken replaces that node.
  std::vector<std::string> results;  // As "node:1"; empty for a result that is null.
};

GraphChanges WriteNodes(Draft& draft, const Values& results);

}  // namespace runnel
