#include "cli/flat_graph.h"

#include "compile/shape_inference.h"

namespace runnel::cli {
namespace {

// Beyond these, a call stays a node.
constexpr int kMostCallDepth = 32;
constexpr size_t kMostInlinedCalls = 10'000;

}  // namespace

FlatGraph::FlatGraph(const Graph& graph, const Endpoints& inputs, const Endpoints& outputs)
    : graph_(graph) {
  for (const Endpoint& input : inputs) fed_[input.port] = &input;
  for (const Endpoint& output : outputs) results_.push_back(ItemOf(&frames_[0], output.port));
  std::vector<std::vector<int>> users;
  for (size_t i = 0; i < items_.size(); ++i) {
    for (const Port& port : items_[i].endpoint ? std::vector<Port>() : items_[i].node->inputs) {
      const int input = ItemOf(frame_of_[i], port);
      items_[i].inputs.push_back(input);
      users.resize(items_.size());
      users[input].push_back(static_cast<int>(i));
    }
  }
  users.resize(items_.size());
  std::vector<int> pending;
  const bool any_input = std::ranges::any_of(items_, &Item::endpoint);
  for (int i = 0; i < std::ssize(items_); ++i) {
    if (items_[i].endpoint || !any_input) pending.push_back(i);
  }
  while (!pending.empty()) {
    const int i = pending.back();
    pending.pop_back();
    if (!std::exchange(items_[i].varies, true))
      pending.insert(pending.end(), users[i].begin(), users[i].end());
  }
}

FlatGraph::Frame* FlatGraph::Callee(Frame* frame, const Node& node) {
  const bool by_name = node.signature != nullptr && node.op == nullptr;
  if (!by_name && node.role() != Role::kCall) return nullptr;
  Frame*& callee = frame->callees[&node];
  if (callee == nullptr && frame->depth < kMostCallDepth && frames_.size() < kMostInlinedCalls) {
    const NameAttrList called = by_name ? NameAttrList() : *node.attr("f").func;
    const Function& function = by_name ? graph_.functions().Instantiate(node.def.op, node.def.attr)
                                       : graph_.functions().Instantiate(called.name, called.attr);
    if (function.arguments.size() == node.inputs.size() &&
        function.results.size() == node.output_types.size())
      callee = &frames_.emplace_back(Frame{frame, &node, &function, frame->depth + 1});
  }
  return callee;
}

int FlatGraph::ItemOf(Frame* frame, Port port) {
  Shape shape = Shape::Unknown();
  while (true) {
    const Node& node = *port.node;
    if (!shape.has_rank())
      shape =
          frame->caller ? node.DeclaredShape(port.index) : ShapeInference::Of(graph_).ShapeOf(port);
    if (fed_.contains(port)) break;
    if (frame->function && node.role() == Role::kPlaceholder) {
      const auto& arguments = frame->function->arguments;
      const auto argument = std::ranges::find(arguments, &node);
      if (argument == arguments.end()) break;
      port = frame->call->inputs[argument - arguments.begin()];
      frame = frame->caller;
    } else if (Frame* callee = Callee(frame, node)) {
      port = callee->function->results[port.index];
      frame = callee;
    } else if (node.role() == Role::kIdentity && port.index < node.num_inputs()) {
      port = node.inputs[port.index];
    } else {
      break;
    }
  }
  const auto [entry, is_new] = frame->items.try_emplace(port.node, items_.size());
  if (is_new) {
    items_.push_back({port.node, shape, {}, fed_.contains(port) ? fed_[port] : nullptr});
    frame_of_.push_back(frame);
  }
  return entry->second;
}

}  // namespace runnel::cli
