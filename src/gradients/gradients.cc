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

// What the ports need. A loop is taken with all its results, so that a While can replace it.
std::vector<Item> Order(std::vector<const Node*> roots) {
  const auto is_fed = [](const Port&) { return false; };
  std::set<const Node*> conditions;
  while (true) {
    std::vector<Item> items = OrderNodes(roots, is_fed);
    const size_t before = roots.size();
    for (const Item& item : items) {
      if (!item.loop || !conditions.insert(item.loop->loop_cond).second) continue;
      for (const Port& fork : item.loop->loop_cond->consumers) {
        for (const Port& use : fork.node->consumers) {
          if (use.node->role() == Role::kExit) roots.push_back(use.node);
        }
      }
    }
    if (roots.size() == before) return items;
  }
}

Values ValuesOf(Draft& draft, std::span<const Port> ports) {
  Values values;
  for (const Port& port : ports) values.push_back(draft.ValueOf(port));
  return values;
}

GraphChanges Differentiate(const NodeSet& nodes, Differentiation& shared,
                           std::span<const Port> y_ports, std::span<const Port> x_ports,
                           std::span<const Port> y_gradients) {
  std::vector<const Node*> roots;
  for (const std::span<const Port> ports : {y_ports, y_gradients}) {
    for (const Port& port : ports) roots.push_back(port.node);
  }
  Draft draft(shared, nodes);
  draft.Load(Order(std::move(roots)));
  const Values ys = ValuesOf(draft, y_ports);
  const Values xs = ValuesOf(draft, x_ports);
  Values seeds = ValuesOf(draft, y_gradients);
  for (size_t i = seeds.size(); i < ys.size(); ++i) {
    const DType dtype = ys[i]->dtype;
    Require(!IsHandle(dtype) && dtype != DType::kString, "cannot differentiate '{}', which is {}",
            y_ports[i].name(), dtype);
    seeds.push_back(draft("OnesLike", {ys[i]}));
  }
  Values gradients = Backpropagate(draft, ys, seeds, xs);
  for (Value*& gradient : gradients) {
    if (gradient && gradient->producer->origin) gradient = draft("Identity", {gradient});
  }
  return WriteNodes(draft, gradients);
}

void Apply(Graph& graph, std::vector<NodeDef> nodes, const std::string& prefix) {
  GraphDef batch = {.versions = {.producer = kGraphDefVersion}};
  for (NodeDef& def : nodes) {
    if (!def.name.starts_with(prefix + "/")) {
      const Node* node = graph.FindNode(def.name);
      graph.Import(std::exchange(batch, {.versions = batch.versions}));
      graph.Edit(node, [&](NodeDef& old) { old = std::move(def); });
    } else {
      batch.node.push_back(std::move(def));
    }
  }
  graph.Import(std::move(batch));
}

}  // namespace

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
  GraphChanges changes = Differentiate(graph.nodes(), shared, ys, xs, y_gradients);
  lock.unlock();
  graph.AddFunctions(shared.new_functions.ToDef());
  Apply(graph, std::move(changes.nodes), shared.prefix);
  lock.lock();
  std::vector<Port> gradients;
  for (const std::string& name : changes.results)
    gradients.push_back(name.empty() ? Port{nullptr, -1}
                                     : graph.nodes().GetPort(name, Code::kInternal));
  return gradients;
}

}  // namespace runnel
