#include "graph/node_set.h"

#include <charconv>

#include "graph/function_library.h"

namespace runnel {
namespace {

void ResolveOp(Node& node, const FunctionLibrary& library) {
  node.op = FindPublicOp(node.def.op);
  node.signature = node.op ? &node.op->def : library.FindSignature(node.def.op);
  if (node.signature == nullptr) return;
  CheckAttrs(*node.signature, node.attrs());
  for (const OpDef::Arg& arg : node.signature->output_arg) {
    AppendDTypes(*node.signature, arg, node.attrs(), node.output_types);
  }
}

}  // namespace

std::pair<std::string_view, int> SplitInput(std::string_view input) {
  if (input.starts_with('^')) return {input.substr(1), Port::kControl};
  const size_t colon = input.rfind(':');
  if (colon == std::string_view::npos) return {input, 0};
  int index = 0;
  const char* last = input.data() + input.size();
  const auto [end, error] = std::from_chars(input.data() + colon + 1, last, index);
  if (error != std::errc() || end != last || index < 0) return {input, 0};
  return {input.substr(0, colon), index};
}

std::string InputName(std::string_view node, int index) {
  if (index == Port::kControl) return fmt::format("^{}", node);
  return index == 0 ? std::string(node) : fmt::format("{}:{}", node, index);
}

Node& NodeSet::Append(NodeDef def) {
  Require(!def.name.empty(), "a node of the op '{}' has no name", def.op);
  auto node = std::make_unique<Node>(std::move(def), size());
  Require(by_name_.try_emplace(node->name(), node.get()).second,
          "there is more than one node named '{}'", node->name());
  return *nodes_.emplace_back(std::move(node));
}

void NodeSet::Add(std::vector<NodeDef> defs, const FunctionLibrary& library) {
  const int first = size();
  try {
    for (NodeDef& def : defs) Append(std::move(def));
    for (int id = first; id < size(); ++id)
      Naming(nodes_[id]->def, [&] { ResolveOp(*nodes_[id], library); });
    for (int id = first; id < size(); ++id) Naming(nodes_[id]->def, [&] { Link(*nodes_[id]); });
    CheckAcyclic(first);
  } catch (...) {
    Truncate(first);
    throw;
  }
}

const Node& NodeSet::AddOne(NodeDef def, const FunctionLibrary& library) {
  Require(SplitInput(def.name).first == def.name,
          "'{}' cannot name a node, since it reads as one of another's outputs", def.name);
  Node& node = Append(std::move(def));
  node.imported = false;
  try {
    Naming(node.def, [&] {
      ResolveOp(node, library);
      if (node.signature == nullptr) FailUnknownOp(node.def.op);
      Link(node);
    });
  } catch (...) {
    Truncate(node.id);
    throw;
  }
  return node;
}

void NodeSet::Truncate(int size) {
  for (int id = this->size(); id-- > size;) SetConsuming(*nodes_[id], false);
  for (; this->size() > size; nodes_.pop_back()) by_name_.erase(nodes_.back()->name());
}

void NodeSet::Replace(int id, NodeDef def, const FunctionLibrary& library) {
  Node fresh = {std::move(def), id};
  Naming(fresh.def, [&] {
    ResolveOp(fresh, library);
    FindInputs(fresh);
  });
  Node& node = *nodes_[id];
  SetConsuming(node, false);
  if (node.def.op != fresh.def.op) node.def.op = fresh.def.op;
  node.op = fresh.op;
  node.signature = fresh.signature;
  node.def.input = std::move(fresh.def.input);
  node.def.device = std::move(fresh.def.device);
  node.def.attr = std::move(fresh.def.attr);
  node.def.experimental_type = std::move(fresh.def.experimental_type);
  node.inputs = std::move(fresh.inputs);
  node.controls = std::move(fresh.controls);
  node.output_types = std::move(fresh.output_types);
  SetConsuming(node, true);
  node.unchecked = true;
  for (const Port& consumer : node.consumers) nodes_[consumer.node->id]->unchecked = true;
}

void NodeSet::FindInputs(Node& node) const {
  node.inputs.reserve(node.def.input.size());
  for (const std::string_view input : node.def.input) {
    if (input.starts_with('^')) {
      node.controls.push_back(&Get(input.substr(1), Code::kInvalidArgument));
    } else {
      node.inputs.push_back(GetPort(input, Code::kInvalidArgument));
    }
  }
}

void NodeSet::Link(Node& node) {
  FindInputs(node);
  std::vector<DType> dtypes(node.inputs.size());
  std::ranges::transform(node.inputs, dtypes.begin(), &Port::dtype);
  node.CheckInputTypes(dtypes);
  SetConsuming(node, true);
}

void NodeSet::SetConsuming(const Node& node, bool consuming) {
  const auto set = [&](const Node* source, int index) {
    std::vector<Port>& consumers = nodes_[source->id]->consumers;
    if (consuming) return consumers.push_back({&node, index});
    const auto found = std::find(consumers.rbegin(), consumers.rend(), Port{&node, index});
    if (found != consumers.rend()) consumers.erase(std::next(found).base());
  };
  for (int i = 0; i < node.num_inputs(); ++i) set(node.inputs[i].node, i);
  for (const Node* control : node.controls) set(control, Port::kControl);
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

Port NodeSet::GetPort(std::string_view tensor, Code code) const {
  const auto [name, index] = SplitInput(tensor);
  const Node& node = Get(name, code);
  Require(index >= 0 && (node.signature == nullptr || index < std::ssize(node.output_types)),
          "there is no output {} of '{}', which has {}", index, name, node.output_types.size());
  return {&node, index};
}

}  // namespace runnel
