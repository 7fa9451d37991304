#include "graph/import.h"

#include <set>
#include <unordered_map>

#include "graph/graph.h"

namespace runnel {
std::string Rewiring::NewName(const std::string& name) const {
  const auto renamed = names.find(name);
  return renamed == names.end() ? prefix + name : renamed->second;
}

void Rewiring::Apply(GraphDef& def) const {
  for (NodeDef& node : def.node) {
    bool follows_others = false;
    for (std::string& input : node.input) {
      const auto [name, index] = SplitInput(input);
      const TensorId source(name, index);
      const auto mapped = input_map.find(source);
      follows_others |= mapped == input_map.end();
      input = mapped == input_map.end() ? InputName(NewName(source.first), index) : mapped->second;
    }
    for (const std::string& control : control_dependencies) {
      if (!follows_others && std::ranges::count(node.input, '^' + control) == 0)
        node.input.push_back('^' + control);
    }
    node.name = NewName(node.name);
    for (auto& entry : node.attr) {
      AttrValue& value = entry.value;
      if (entry.key == "frame_name" && value.s) value.s->insert(0, prefix);
      if (entry.key != "_class" || !value.list) continue;
      value.list = std::make_shared<AttrValue::List>(*value.list);
      for (std::string& group : value.list->s) {
        if (group.starts_with(kColocatedWith))
          group.replace(kColocatedWith.size(), group.size(),
                        NewName(group.substr(kColocatedWith.size())));
      }
    }
  }
}

// One import with options. The graph is locked throughout.
class Importer {
 public:
  Importer(Graph& graph, GraphDef def, const ImportGraphDefOptions& options)
      : graph_(graph), def_(std::move(def)), options_(options) {
    for (const NodeDef& node : def_.node) given_[node.name] = &node;
  }

  ImportGraphDefResults Run() {
    ChooseNames();
    CheckInputs();
    CheckReturns();
    ImportGraphDefResults results;
    for (const auto& [source, port] : options_.input_map) {
      rewiring_.input_map[source] = InputName(port);
      if (!Exists(source)) results.missing_unused_input_map_keys.push_back(source);
    }
    for (const Node* node : options_.control_dependencies)
      rewiring_.control_dependencies.push_back(node->name());
    for (NodeDef& node : def_.node) {
      if (node.device.empty()) node.device = options_.default_device;
    }
    if (!rewiring_.prefix.empty() || !rewiring_.names.empty() || !rewiring_.input_map.empty() ||
        !rewiring_.control_dependencies.empty())
      rewiring_.Apply(def_);
    graph_.AddAll(std::move(def_));

    const auto imported = [&](const std::string& name) {
      return graph_.nodes().Find(rewiring_.NewName(name));
    };
    for (const TensorId& id : options_.return_tensors) {
      const auto mapped = options_.input_map.find(id);
      results.return_tensors.push_back(mapped == options_.input_map.end()
                                           ? Port{imported(id.first), id.second}
                                           : mapped->second);
    }
    for (const std::string& name : options_.return_nodes)
      results.return_nodes.push_back(imported(name));
    return results;
  }

 private:
  void ChooseNames() {
    std::string prefix = options_.prefix;
    if (prefix.ends_with('/')) prefix.pop_back();
    if (!prefix.empty()) {
      const auto first = [](unsigned char c) { return std::isalnum(c) || c == '.'; };
      const auto other = [&](char c) {
        return first(c) || c == '_' || c == '-' || c == '/' || c == '>';
      };
      Require(first(prefix[0]) && std::ranges::all_of(prefix, other),
              "expected a prefix of letters, digits and \"._-/>\" that starts with a letter, a "
              "digit or \".\", got '{}'",
              prefix);
      rewiring_.prefix = (options_.uniquify_prefix ? graph_.Untaken(prefix, {}) : prefix) + '/';
    }
    if (!options_.uniquify_names || !prefix.empty()) return;
    const auto is_given = [&](const std::string& name) { return given_.contains(name); };
    for (const NodeDef& node : def_.node) {
      if (graph_.IsTaken(node.name))
        rewiring_.names[node.name] = graph_.Untaken(node.name, is_given);
    }
  }

  void CheckInputs() const {
    // With nothing else in the graph, linking finds the same faults and words them better.
    if (graph_.nodes().size() == 0) return;
    for (const NodeDef& node : def_.node) {
      for (const std::string& input : node.input) {
        const auto [name, index] = SplitInput(input);
        Require(given_.contains(name) || options_.input_map.contains(TensorId(name, index)),
                "the input '{}' of '{}' is not in the GraphDef", input, node.name);
      }
    }
  }

  void CheckReturns() const {
    for (const TensorId& id : options_.return_tensors) {
      Require(Exists(id) || options_.input_map.contains(id),
              "cannot return '{}:{}', which is not in the GraphDef", id.first, id.second);
    }
    for (const std::string& name : options_.return_nodes)
      Require(given_.contains(name), "cannot return '{}', which is not in the GraphDef", name);
  }

  bool Exists(const TensorId& id) const {
    const auto found = given_.find(id.first);
    if (found == given_.end() || id.second < Port::kControl) return false;
    const OpType* op = FindOp(found->second->op);
    if (op == nullptr) return true;
    std::vector<DType> dtypes;
    for (const OpDef::Arg& arg : op->def.output_arg)
      AppendDTypes(op->def, arg, *found->second, dtypes);
    return id.second < std::ssize(dtypes);
  }

  Graph& graph_;
  GraphDef def_;
  const ImportGraphDefOptions& options_;
  std::unordered_map<std::string_view, const NodeDef*> given_;  // Until the nodes are renamed.
  Rewiring rewiring_;
};

ImportGraphDefResults Graph::Import(GraphDef def, const ImportGraphDefOptions& options) {
  for (const Node* node : options.control_dependencies) Check(node);
  for (const auto& [source, port] : options.input_map) {
    port.index == Port::kControl ? Check(port.node) : Check(port);
    Require((source.second == Port::kControl) == (port.index == Port::kControl),
            "cannot map '{}' between a tensor and a control input", source.first);
  }
  const std::unique_lock lock(mutex_);
  return Importer(*this, std::move(def), options).Run();
}

Status ImportGraphDef(const ImportGraphDefOptions& options, GraphDef def, Graph* graph,
                      ImportGraphDefResults* results) {
  return Catching([&] {
    ImportGraphDefResults found = Required(graph, "graph").Import(std::move(def), options);
    if (results) *results = std::move(found);
  });
}

}  // namespace runnel
