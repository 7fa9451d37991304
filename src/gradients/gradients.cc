#include "gradients/gradients.h"

#include <algorithm>
#include <set>

#include "gradients/backpropagate.h"
#include "gradients/draft_writer.h"

namespace runnel {
namespace {

// A node that is named `prefix`, or is under it.
const Node* FindUnder(const NodeSet& nodes, const std::string& prefix) {
  const std::string folder = prefix + "/";
  for (int id = 0; id < nodes.size(); ++id) {
    if (nodes[id].name() == prefix || nodes[id].name().starts_with(folder)) return &nodes[id];
  }
  return nullptr;
}

std::string ChoosePrefix(const NodeSet& nodes, const std::optional<std::string>& given) {
  if (given) {
    Require(!given->empty(), "the prefix is empty");
    if (const Node* node = FindUnder(nodes, *given))
      Fail(Code::kInvalidArgument, "the prefix '{}' is taken by the node '{}'", *given,
           node->name());
    return *given;
  }
  std::string prefix = "gradients";
  for (int i = 1; FindUnder(nodes, prefix); ++i) prefix = fmt::format("gradients_{}", i);
  return prefix;
}

// The nodes that `ys` are computed from.
std::set<const Node*> Ancestors(std::span<const Port> ys) {
  std::set<const Node*> seen;
  for (std::vector<Port> pending(ys.begin(), ys.end()); !pending.empty();) {
    const Node* node = pending.back().node;
    pending.pop_back();
    if (seen.insert(node).second)
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  return seen;
}

Values Load(Draft& draft, std::span<const Port> ports) {
  Values values;
  for (const Port& port : ports) values.push_back(draft.Load(port));
  return values;
}

GraphChanges Differentiate(Differentiation& shared, std::span<const Port> y_ports,
                           std::span<const Port> x_ports, std::span<const Port> y_gradients) {
  Draft draft(shared);
  const Values ys = Load(draft, y_ports);
  const Values xs = Load(draft, x_ports);
  Values seeds = Load(draft, y_gradients);
  for (size_t i = seeds.size(); i < ys.size(); ++i) {
    const DType dtype = ys[i]->dtype;
    Require(!IsHandle(dtype) && dtype != DType::kString, "cannot differentiate '{}', which is {}",
            y_ports[i].name(), dtype);
    seeds.push_back(draft("OnesLike", {ys[i]}));
  }
  const ValueSet varying = Dependents(draft, xs);
  for (const DraftCall& call : draft.calls()) {
    if (call.op->role == Role::kEnter && varying.contains(call.outputs[0])) {
      Fail(Code::kUnimplemented, "the loop that '{}' enters has no gradient", call.origin->name());
    }
  }
  Values gradients = Backpropagate(draft, ys, seeds, xs);
  for (Value*& gradient : gradients) {
    if (gradient && gradient->producer->origin) gradient = draft("Identity", {gradient});
  }
  return WriteNodes(draft, gradients);
}

void Apply(Graph& graph, GraphChanges& changes, FunctionDefLibrary functions) {
  // A changed node needs some of the new ones, and the others need its new outputs.
  std::set<std::string> early;
  for (const NodeDef& node : changes.replaced) early.insert(node.input.begin(), node.input.end());
  GraphDef first = {.library = std::move(functions), .versions = {.producer = kGraphDefVersion}};
  GraphDef second = {.versions = first.versions};
  for (auto node = changes.added.rbegin(); node != changes.added.rend(); ++node) {
    const bool is_early =
        early.contains(node->name) && (node->op == "Const" || node->op == "EmptyTensorList");
    if (is_early) early.insert(node->input.begin(), node->input.end());
    (is_early ? first : second).node.push_back(*node);
  }
  std::ranges::reverse(first.node);
  std::ranges::reverse(second.node);
  graph.Import(std::move(first));
  for (NodeDef& node : changes.replaced)
    graph.Edit(graph.FindNode(node.name), [&](NodeDef& def) { def = std::move(node); });
  graph.Import(std::move(second));
}

}  // namespace

std::vector<Port> AddGradients(Graph& graph, std::span<const Port> ys, std::span<const Port> xs,
                               std::span<const Port> y_gradients,
                               const std::optional<std::string>& prefix) {
  Require(y_gradients.empty() || y_gradients.size() == ys.size(),
          "expected {} initial gradients, got {}", ys.size(), y_gradients.size());
  for (const std::span<const Port> ports : {ys, xs, y_gradients}) {
    for (const Port& port : ports) graph.Check(port);
  }
  auto lock = graph.Lock();
  Differentiation shared = {graph.functions(), ChoosePrefix(graph.nodes(), prefix)};
  const std::set<const Node*> ancestors = Ancestors(ys);
  for (const Port& x : xs) {
    Require(ancestors.contains(x.node),
            "cannot differentiate by '{}': it is unreachable from the outputs", x.node->name());
  }
  GraphChanges changes = Differentiate(shared, ys, xs, y_gradients);
  lock.unlock();
  Apply(graph, changes, std::move(shared.new_functions));
  lock.lock();
  std::vector<Port> gradients;
  for (const std::string& name : changes.results)
    gradients.push_back(name.empty() ? Port{nullptr, -1}
                                     : graph.nodes().GetPort(name, Code::kInternal));
  return gradients;
}

}  // namespace runnel
