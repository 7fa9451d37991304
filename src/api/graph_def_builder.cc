#include "core/error.h"
#include "runnel/node_builder.h"

namespace runnel {
namespace {

const Node* AddOp(std::string_view op, std::initializer_list<Port> inputs,
                  const GraphDefBuilder::Options& options) {
  NodeBuilder builder(options.GetNameForOp(op), op);
  for (const Port& input : inputs) builder.Input(input);
  return options.FinalizeBuilder(&builder);
}

}  // namespace

using Options = GraphDefBuilder::Options;

Options Options::WithName(std::string_view name) const {
  Options changed = *this;
  changed.name_ = name;
  return changed;
}

Options Options::WithDevice(std::string_view device) const {
  Options changed = *this;
  changed.device_ = device;
  return changed;
}

Options Options::WithControlInput(const Node* node) const { return WithControlInputs({node}); }

Options Options::WithControlInputs(const std::vector<const Node*>& nodes) const {
  Options changed = *this;
  changed.controls_.insert(changed.controls_.end(), nodes.begin(), nodes.end());
  return changed;
}

std::string Options::GetNameForOp(std::string_view op) const {
  return name_.empty() ? graph_->UniqueName(std::string(op)) : name_;
}

const Node* Options::FinalizeBuilder(NodeBuilder* builder) const {
  if (builder == nullptr) status_->Update({Code::kInvalidArgument, "'builder' is null"});
  if (builder == nullptr || HaveError()) return nullptr;
  for (const Node* control : controls_) builder->ControlInput(control);
  if (!device_.empty()) builder->Device(device_);
  for (const auto& entry : attrs_) builder->Attr(entry.key, entry.value);
  const Node* node = nullptr;
  status_->Update(builder->Finalize(graph_, &node));
  return node;
}

Status GraphDefBuilder::ToGraphDef(GraphDef* def) const {
  RUNNEL_RETURN_IF_ERROR(status_);
  return Catching([&] { Required(def, "def") = graph_.ToDef(); });
}

namespace ops {

const Node* SourceOp(std::string_view op, const Options& options) { return AddOp(op, {}, options); }

const Node* UnaryOp(std::string_view op, NodeOut input, const Options& options) {
  return AddOp(op, {input}, options);
}

const Node* BinaryOp(std::string_view op, NodeOut a, NodeOut b, const Options& options) {
  return AddOp(op, {a, b}, options);
}

}  // namespace ops
}  // namespace runnel
