#include "graph/graph.h"

namespace runnel {
namespace {

// The GraphDef version of the TensorFlow release that Runnel matches.
constexpr int kConsumerVersion = 2129;
// Up to this version, a placeholder's empty shape meant an unknown one.
constexpr int kLastVersionWithoutUnknownShapes = 21;

void UpgradeShapes(GraphDef& def) {
  for (NodeDef& node : def.node) {
    if (node.op != "Placeholder") continue;
    for (auto& entry : node.attr) {
      const Box<TensorShapeProto>& shape = entry.value.shape;
      if (entry.key == "shape" && shape && shape->dim.empty()) shape->unknown_rank = true;
    }
  }
}

void AddPrefix(GraphDef& def, std::string prefix) {
  if (!prefix.ends_with('/')) prefix += '/';
  for (NodeDef& node : def.node) {
    node.name.insert(0, prefix);
    for (std::string& input : node.input) input.insert(input.starts_with('^') ? 1 : 0, prefix);
    for (auto& entry : node.attr) {
      if (entry.key == "frame_name" && entry.value.s) entry.value.s->insert(0, prefix);
    }
  }
}

}  // namespace

void Graph::Import(GraphDef def, const std::string& prefix) {
  Require(def.versions.min_consumer <= kConsumerVersion,
          "the graph needs a runtime of GraphDef version {}, but this one has version {}",
          def.versions.min_consumer, kConsumerVersion);
  if (def.versions.producer <= kLastVersionWithoutUnknownShapes) UpgradeShapes(def);
  if (!prefix.empty()) AddPrefix(def, prefix);
  const std::unique_lock lock(mutex_);
  const std::vector<std::string> added = functions_.Add(std::move(def.library));
  try {
    nodes_.Add(std::move(def.node), functions_);
  } catch (...) {
    functions_.Remove(added);
    throw;
  }
}

void Graph::Check(const Node* node) const {
  const auto lock = Lock();
  Require(node != nullptr, "an operation is null; was its name not found in the graph?");
  Require(node->id < nodes_.size() && &nodes_[node->id] == node,
          "the node '{}' is of another graph", node->name());
}

void Graph::Check(const Port& port) const {
  const auto& [node, index] = port;
  Check(node);
  if (index < 0 || (node->signature && index >= std::ssize(node->output_types))) {
    Fail(Code::kOutOfRange, "there is no output {} of '{}', which has {}", index, node->name(),
         node->output_types.size());
  }
}

GraphDef Graph::ToDef() const {
  const auto lock = Lock();
  GraphDef def;
  for (int id = 0; id < nodes_.size(); ++id) def.node.push_back(nodes_[id].def);
  def.library = functions_.ToDef();
  def.versions.producer = kConsumerVersion;
  return def;
}

}  // namespace runnel
