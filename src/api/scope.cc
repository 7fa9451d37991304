#include "runnel/scope.h"

#include <set>

#include "compile/shape_inference.h"

namespace runnel {

Output Operation::input(int i) const {
  return i >= 0 && i < num_inputs() ? Output(node_->inputs[i]) : Output();
}

Output Operation::output(int i) const { return {*this, i}; }

Output Operation::output_named(std::string_view name) const {
  const OutputList outputs = outputs_named(name);
  return outputs.empty() ? Output() : outputs[0];
}

OutputList Operation::outputs_named(std::string_view name) const {
  if (node_ == nullptr || node_->signature == nullptr) return {};
  const OpDef& signature = *node_->signature;
  OutputList outputs;
  for (int next = 0; const OpDef::Arg& arg : signature.output_arg) {
    const int end = next + ArgLength(signature, signature.output_arg, arg.name, node_->attrs());
    for (; next < end; ++next) {
      if (arg.name == name) outputs.push_back(output(next));
    }
  }
  return outputs;
}

bool Input::Initializer::Allocate(DataType dtype, const TensorShape& shape, int64_t count) {
  status = Catching([&] {
    Require(count < 0 || count == shape.count(), "{} values cannot have the shape {}", count,
            shape);
    tensor = Tensor(dtype, shape);
  });
  return status.ok();
}

Input::Initializer::Initializer(std::initializer_list<Initializer> rows) {
  status = Catching([&] {
    std::vector<Tensor> parts;
    for (const Initializer& row : rows) {
      ThrowIfError(row.status);
      parts.push_back(row.tensor.View(row.tensor.shape().Inserting(0, 1)));
    }
    if (parts.empty()) parts.emplace_back(DT_FLOAT, Shape{0});
    ThrowIfError(tensor::Concat(parts, &tensor));
  });
}

struct Scope::Shared {
  std::shared_ptr<Graph> graph;
  Status status = {};
  std::map<std::string, int> subscopes = {};  // How often each name has been asked for.
};

Scope Scope::NewRootScope(std::shared_ptr<Graph> graph) {
  Scope root;
  root.shared_ = std::make_shared<Shared>(graph ? std::move(graph) : std::make_shared<Graph>());
  return root;
}

Scope Scope::NewSubScope(const std::string& name) const {
  Scope child = WithOpName("");
  if (name.empty()) return child;
  const std::string wanted = prefix_ + name;
  const int earlier = shared_->subscopes[wanted]++;
  child.prefix_ = (earlier == 0 ? wanted : fmt::format("{}_{}", wanted, earlier)) + '/';
  return child;
}

Scope Scope::WithOpName(const std::string& name) const {
  Scope changed = *this;
  changed.op_name_ = name;
  return changed;
}

Scope Scope::WithDevice(const std::string& device) const {
  Scope changed = *this;
  changed.device_ = device;
  return changed;
}

Scope Scope::WithControlDependencies(const std::vector<Operation>& operations) const {
  Scope changed = *this;
  changed.controls_.insert(changed.controls_.end(), operations.begin(), operations.end());
  return changed;
}

Scope Scope::WithNoControlDependencies() const {
  Scope changed = *this;
  changed.controls_.clear();
  return changed;
}

Scope Scope::ColocateWith(const Operation& operation) const {
  Scope changed = *this;
  changed.colocations_.push_back(operation);
  return changed;
}

Scope Scope::ClearColocation() const {
  Scope changed = *this;
  changed.colocations_.clear();
  return changed;
}

Operation Scope::AddOp(std::string_view op, std::span<const Argument> inputs, const Attrs& attrs,
                       std::string_view default_name) const {
  const Node* node = nullptr;
  if (!ok()) return Operation(node);
  UpdateStatus(Catching([&] {
    const std::string name = GetUniqueNameForOp(default_name.empty() ? op : default_name);
    NodeBuilder builder(name, op);
    // Constants are named after the node, but not under it, which would take its name.
    const auto port_of = [&](const Input& input) {
      if (input.node()) return Port{input.node(), input.index()};
      return WithOpName(name.substr(prefix_.size()) + "_input").AsOutput(input).port();
    };
    for (const Argument& argument : inputs) {
      std::vector<Port> ports(argument.inputs.size());
      std::ranges::transform(argument.inputs, ports.begin(), port_of);
      argument.is_list ? builder.Input(ports) : builder.Input(ports[0]);
    }
    for (const auto& entry : attrs.map()) builder.Attr(entry.key, entry.value);
    UpdateBuilder(&builder);
    ThrowIfError(builder.Finalize(graph(), &node));
  }));
  return Operation(node);
}

Output Scope::AsOutput(const Input& input) const {
  if (input.node()) return Output(input.node(), input.index());
  UpdateStatus(input.status());
  Output constant;
  UpdateStatus(Catching([&] {
    Require(input.tensor().IsInitialized(), "an input is neither an output nor a value");
    AttrValue value;
    SetAttrValue(input.tensor(), &value);
    constant = AddOp("Const", {}, {{"value", value}, {"dtype", input.data_type()}}).output(0);
  }));
  return constant;
}

PartialTensorShape Scope::ShapeOf(const Output& output) const {
  PartialTensorShape shape;
  UpdateStatus(Catching([&] {
    graph()->Check(output.port());
    shape = ShapeInference::Of(*graph()).ShapeOf(output.port());
  }));
  return shape;
}

std::string Scope::GetUniqueNameForOp(std::string_view default_name) const {
  return graph()->UniqueName(prefix_ + std::string(op_name_.empty() ? default_name : op_name_));
}

void Scope::UpdateBuilder(NodeBuilder* builder) const {
  for (const Operation& control : controls_) builder->ControlInput(control.node());
  for (const Operation& other : colocations_) builder->ColocateWith(other.node());
  if (!device_.empty()) builder->Device(device_);
}

void Scope::UpdateStatus(const Status& status) const { shared_->status.Update(status); }

const Status& Scope::status() const { return shared_->status; }

const std::shared_ptr<Graph>& Scope::graph_as_shared_ptr() const { return shared_->graph; }

Status Scope::ToGraphDef(GraphDef* def) const {
  RUNNEL_RETURN_IF_ERROR(status());
  return Catching([&] { Required(def, "def") = graph()->ToDef(); });
}

Attrs ops::OptionalAttrs::With(Map<AttrValue> required) const {
  required.insert(required.end(), map_.begin(), map_.end());
  return Attrs::Owning(std::move(required));
}

Output ops::Const(const Scope& scope, const Input::Initializer& value) {
  return scope.AsOutput(value);
}

}  // namespace runnel
