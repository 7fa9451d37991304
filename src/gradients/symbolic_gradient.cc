#include "gradients/symbolic_gradient.h"

#include "gradients/backpropagate.h"
#include "gradients/draft_writer.h"

namespace runnel {

std::shared_ptr<Graph> WithSymbolicGradient(const Graph& library, const Map<AttrValue>& attrs,
                                            const std::string& name) {
  const OpDef& def = FindOp(kSymbolicGradient)->def;
  CheckAttrs(def, Attrs(attrs));
  const NameAttrList& function = *Find(attrs, "f")->func;
  const std::vector<DType>& inputs = ListOf(*Find(attrs, "Tin")).type;
  const std::vector<DType>& outputs = ListOf(*Find(attrs, "Tout")).type;
  Require(outputs.size() <= inputs.size(), "there are more outputs than inputs");

  const int arity = static_cast<int>(outputs.size());
  std::vector<NodeDef> defs;
  NodeDef call = {.name = "forward", .op = function.name, .attr = function.attr};
  for (int i = 0; i < arity; ++i) {
    defs.push_back({.name = call.input.emplace_back(fmt::format("x{}", i)),
                    .op = "Placeholder",
                    .attr = {NamedAttr("dtype", inputs[i])}});
  }
  defs.push_back(std::move(call));
  NodeSet nodes;
  nodes.Add(std::move(defs), library.functions());
  const Node& forward = nodes[arity];
  if (forward.signature == nullptr) FailUnknownOp(function.name);
  Require(arity + forward.num_outputs() == std::ssize(inputs),
          "expected the {} arguments of '{}' and gradients for its {} results, got {} inputs",
          arity, function.name, forward.num_outputs(), inputs.size());

  Differentiation shared = {library.functions(), "gradients"};
  Draft draft(shared, nodes);
  FunctionCut cut;
  for (const DType dtype : inputs) cut.parameters.push_back(draft.Parameter(dtype));
  Values xs;
  for (int i = 0; i < arity; ++i) {
    draft.Bind(nodes[i], cut.parameters[i]);
    xs.push_back(IsDifferentiable(inputs[i]) ? cut.parameters[i] : nullptr);
  }
  Values ys;
  for (int i = 0; i < forward.num_outputs(); ++i)
    ys.push_back(draft.ValueNamed(Port{&forward, i}.name()));
  cut.results =
      Backpropagate(draft, ys, {cut.parameters.begin() + std::ssize(xs), cut.parameters.end()}, xs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!cut.results[i]) cut.results[i] = draft.Zeros(cut.parameters[i], outputs[i]);
  }
  const std::string written = WriteFunction(draft, name, cut).reference.name;

  FunctionDefLibrary added = shared.new_functions.ToDef();
  for (LazyFunctionDef& each : added.function) {
    if (each.signature.name == written) each.signature.name = name;
  }
  auto graph = std::make_shared<Graph>();
  graph->AddFunctions(library.functions().ToDef());
  graph->AddFunctions(std::move(added));
  return graph;
}

}  // namespace runnel
