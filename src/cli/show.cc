#include "cli/show.h"

#include <fmt/format.h>

#include <set>

#include "cli/print.h"
#include "compile/shape_inference.h"
#include "runtime/saved_model.h"

namespace runnel::cli {
namespace {

// Collects the ops that Runnel lacks among some nodes and all that they need, through function
// calls too.
class MissingOps {
 public:
  explicit MissingOps(const Graph& graph) : graph_(graph) {}

  void StopAt(const Node* node) { seen_.insert(node); }

  void Visit(const Node* root) {
    for (std::vector<const Node*> pending = {root}; !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      if (node == nullptr || !seen_.insert(node).second) continue;
      if (node->signature == nullptr) names_.insert(Printable(node->def.op));
      for (const Port& input : node->inputs) pending.push_back(input.node);
      pending.insert(pending.end(), node->controls.begin(), node->controls.end());
      const auto call = [&](const std::string& name, const Map<AttrValue>& attrs) {
        const Function& function = graph_.functions().Instantiate(name, attrs);
        for (const Port& result : function.results) pending.push_back(result.node);
        pending.insert(pending.end(), function.effects.begin(), function.effects.end());
      };
      if (node->signature && node->op == nullptr) call(node->def.op, node->def.attr);
      if (node->role() == Role::kNone) continue;
      for (const auto& entry : node->def.attr) {
        if (entry.key.starts_with('_')) continue;
        if (entry.value.func) call(entry.value.func->name, entry.value.func->attr);
        for (const NameAttrList& func : ListOf(entry.value).func) call(func.name, func.attr);
      }
    }
  }

  const std::set<std::string>& names() const { return names_; }

 private:
  const Graph& graph_;
  std::set<const Node*> seen_;
  std::set<std::string> names_;
};

void ShowInterface(const Graph& graph, const Interface& interface) {
  fmt::print("\n{}\n", interface.name.empty() ? "placeholders and final nodes"
                                              : "signature " + Printable(interface.name));
  size_t width = 0;
  for (const auto* endpoints : {&interface.inputs, &interface.outputs}) {
    for (const Endpoint& endpoint : *endpoints)
      width = std::max(width, Printable(endpoint.name).size());
  }
  const auto show = [&](std::string_view kind, const Endpoint& e, const Shape& shape) {
    const std::string tensor =
        e.port.node ? Printable(e.port.name()) : "a sparse or composite tensor";
    fmt::print("  {:6}  {:{}}  {} {}{}\n", kind, Printable(e.name), width,
               e.dtype == DType::kInvalid ? "?" : ToString(e.dtype), shape,
               interface.name.empty() ? "" : fmt::format("  ({})", tensor));
  };
  MissingOps missing(graph);
  for (const Endpoint& input : interface.inputs) {
    show("input", input, input.shape);
    missing.StopAt(input.port.node);
  }
  const bool infer = interface.name.empty();
  for (const Endpoint& output : interface.outputs) {
    show("output", output, infer ? ShapeInference::Of(graph).ShapeOf(output.port) : output.shape);
    missing.Visit(output.port.node);
  }
  if (!missing.names().empty())
    fmt::print("  needs ops that Runnel lacks: {}\n", fmt::join(missing.names(), ", "));
}

}  // namespace

void Show(const Model& model) {
  const Graph& graph = model.graph();
  if (const auto& meta = model.meta()) {
    fmt::print("SavedModel {}, tags: {}\n", Printable(model.path()),
               Printable(fmt::to_string(fmt::join(meta->meta_info_def.tags, ", "))));
  } else {
    fmt::print("GraphDef {}, {} nodes\n", Printable(model.path()), graph.nodes().size());
  }
  for (const Interface& interface : model.interfaces()) ShowInterface(graph, interface);

  MissingOps loading(graph);
  if (const auto& meta = model.meta()) {
    for (const std::string& name : LoadingOps(*meta)) loading.Visit(graph.nodes().Find(name));
  }
  if (!loading.names().empty())
    fmt::print("\nloading needs ops that Runnel lacks: {}\n", fmt::join(loading.names(), ", "));
}

}  // namespace runnel::cli
