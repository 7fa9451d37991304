#include "graph/node_set.h"

#include <charconv>

#include "graph/function_library.h"

namespace runnel {
namespace {

void ResolveOp(Node& node, const FunctionLibrary& library) {
  if (!node.def.op.starts_with('_')) node.op = FindOp(node.def.op);
  node.signature = node.op ? &node.op->def : library.FindSignature(node.def.op);
  if (node.signature == nullptr) return;
  CheckAttrs(*node.signature, node.attrs());
  for (const OpDef::Arg& arg : node.signature->output_arg) {
    AppendDTypes(*node.signature, arg, node.attrs(), node.output_types);
  }
}

}  // namespace

void NodeSet::Add(std::vector<NodeDef> defs, const FunctionLibrary& library) {
  const int first = size();
  const auto for_each_new = [&](const auto& step) {
    for (int id = first; id < size(); ++id) {
      try {
        step(*nodes_[id]);
      } catch (Error& error) {
        error.AtNode(nodes_[id]->name(), nodes_[id]->def.op);
        throw;
      }
    }
  };
  try {
    for (NodeDef& def : defs) {
      Require(!def.name.empty(), "a node of the op '{}' has no name", def.op);
      Require(Find(def.name) == nullptr, "there is more than one node named '{}'", def.name);
      const Node& node = *nodes_.emplace_back(std::make_unique<Node>(Node{std::move(def), size()}));
      by_name_[node.name()] = &node;
    }
    for_each_new([&](Node& node) { ResolveOp(node, library); });
    for_each_new([&](Node& node) { Link(node); });
    CheckAcyclic(first);
  } catch (...) {
    for (; size() > first; nodes_.pop_back()) by_name_.erase(nodes_.back()->name());
    throw;
  }
}

void NodeSet::Link(Node& node) const {
  for (const std::string_view input : node.def.input) {
    if (input.starts_with('^')) {
      node.controls.push_back(&Get(input.substr(1), Code::kInvalidArgument));
    } else {
      node.inputs.push_back(GetPort(input, Code::kInvalidArgument));
    }
  }
  std::vector<DType> dtypes;
  for (const Port& input : node.inputs) dtypes.push_back(input.dtype());
  node.CheckInputTypes(dtypes);
}

// Only a loop's edge from NextIteration to Merge may close a cycle.
void NodeSet::CheckAcyclic(int first) const {
  enum Mark : uint8_t { kUnseen, kOpen, kClosed };
  std::vector<Mark> marks(size() - first, kUnseen);
  std::vector<std::pair<const Node*, size_t>> path;
  const auto enter = [&](const Node* node) {
    if (node->id < first || marks[node->id - first] == kClosed) return;
    Require(marks[node->id - first] == kUnseen, "the graph has a cycle through the node '{}'",
            node->name());
    marks[node->id - first] = kOpen;
    path.emplace_back(node, 0);
  };
  for (int id = first; id < size(); ++id) {
    for (enter(nodes_[id].get()); !path.empty();) {
      const Node* node = path.back().first;
      const size_t edge = path.back().second++;
      if (edge < node->inputs.size()) {
        const Node* source = node->inputs[edge].node;
        if (node->role() != Role::kMerge || source->role() != Role::kNextIteration) enter(source);
      } else if (edge < node->inputs.size() + node->controls.size()) {
        enter(node->controls[edge - node->inputs.size()]);
      } else {
        marks[node->id - first] = kClosed;
        path.pop_back();
      }
    }
  }
}

const Node* NodeSet::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

const Node& NodeSet::Get(std::string_view name, Code code) const {
  if (const Node* node = Find(name)) return *node;
  std::vector<std::string_view> names;
  for (const auto& node : nodes_) names.emplace_back(node->name());
  Fail(code, "the graph has no node named '{}'{}", name, Suggestion(name, names));
}

Port NodeSet::GetPort(std::string_view name, Code code) const {
  int index = 0;
  if (const size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    const char* last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + colon + 1, last, index);
    if (error == std::errc() && end == last) name = name.substr(0, colon);
  }
  const Node& node = Get(name, code);
  Require(index >= 0 && (node.signature == nullptr || index < std::ssize(node.output_types)),
          "there is no output {} of '{}', which has {}", index, name, node.output_types.size());
  return {&node, index};
}

}  // namespace runnel
