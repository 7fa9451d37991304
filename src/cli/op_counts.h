#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace runnel::cli {

// Counts the ops of some nodes and of all that they need, through function calls too.
class OpCounts {
 public:
  explicit OpCounts(const Graph& graph) : graph_(graph) {}

  void StopAt(const Node* node) { seen_.insert(node); }

  void Visit(const Node* root) {
    for (std::vector<const Node*> pending = {root}; !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      if (node == nullptr || !seen_.insert(node).second) continue;
      ++counts_[node->def.op];
      if (node->signature == nullptr) missing_.insert(node->def.op);
      for (const Port& input : node->inputs) pending.push_back(input.node);
      pending.insert(pending.end(), node->controls.begin(), node->controls.end());
      const auto call = [&](const std::string& name, const Map<AttrValue>& attrs) {
        const Function& function = graph_.functions().Instantiate(name, attrs);
        seen_.insert(function.arguments.begin(), function.arguments.end());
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

  // A function's nodes count once, however often it is called.
  const std::map<std::string, int64_t>& counts() const { return counts_; }
  // Those that Runnel lacks.
  std::vector<std::string> missing() const { return {missing_.begin(), missing_.end()}; }

 private:
  const Graph& graph_;
  std::set<const Node*> seen_;
  std::map<std::string, int64_t> counts_;
  std::set<std::string> missing_;
};

}  // namespace runnel::cli
