#include "compile/shape_inference.h"

#include <algorithm>
#include <unordered_map>

namespace runnel {
namespace {

// Enough for any list of dimensions, paddings or axes.
constexpr int64_t kMostConstantElements = 2 * kMaxRank;

// As a base class, these are made before the builder that refers to them.
struct Materials {
  Environment environment;
  Compilation compilation = {.environment = environment, .inferring = true};
  Block storage;
};

}  // namespace

// Each variable is a handle of its own, from which reads learn the declared shape.
class ShapeInference::Evaluator : Materials, BlockBuilder {
 public:
  explicit Evaluator(const ShapeInference& owner)
      : BlockBuilder(compilation, storage), owner_(owner) {}

  // The tensor, with a reference read. Null if even its dtype is unknown.
  Value* Read(const Port& port) {
    Visit(*port.node);
    Value* value = At(port);
    const std::optional<Referent> referent = ReferentOf(value);
    return referent && IsRef(port.dtype()) ? Parameter(referent->dtype, referent->shape) : value;
  }

  std::optional<Referent> ReferentOf(const Value* value) const {
    if (value == nullptr || value->dtype != DType::kResource || !value->constant) return {};
    const auto found = variables_.find(value->constant.item<Handle>().get());
    return found == variables_.end() ? std::nullopt : std::optional(found->second);
  }

  void Check(const Node& node) {
    for (const Port& input : node.inputs) Visit(*input.node);
    Values outputs = Evaluate(node, true);
    StateOf(node) = {true, std::move(outputs)};
  }

  // Applies what the caller knows to a node that has been looked at.
  void Update(const Port& port) {
    if (StateOf(*port.node).seen) Amend(*port.node, StateOf(*port.node).outputs);
  }

 private:
  struct State {
    bool seen = false;
    Values outputs;
  };

  State& StateOf(const Node& node) {
    if (node.id >= std::ssize(states_)) states_.resize(node.id + 1);
    return states_[node.id];
  }

  // A node that is still open is met only along a loop's back edge, and tells nothing.
  Value* At(const Port& port) {
    const Values& outputs = StateOf(*port.node).outputs;
    return port.index < std::ssize(outputs) ? outputs[port.index] : Unknown(port.dtype());
  }

  void Visit(const Node& root) {
    if (StateOf(root).seen) return;
    StateOf(root).seen = true;
    std::vector<std::pair<const Node*, size_t>> path = {{&root, 0}};
    while (!path.empty()) {
      const Node& node = *path.back().first;
      if (const size_t next = path.back().second++; next < node.inputs.size()) {
        const Node* source = node.inputs[next].node;
        if (source->role() != Role::kNextIteration && !std::exchange(StateOf(*source).seen, true))
          path.emplace_back(source, 0);
        continue;
      }
      Values outputs = Evaluate(node, false);
      StateOf(node).outputs = std::move(outputs);
      path.pop_back();
    }
  }

  Values Evaluate(const Node& node, bool strict) {
    Values outputs;
    try {
      outputs = Apply(node);
    } catch (Error& error) {
      if (strict && error.code() == Code::kInvalidArgument) {
        error.AtNode(node.name(), node.def.op);
        throw;
      }
    }
    for (int i = static_cast<int>(outputs.size()); i < node.num_outputs(); ++i)
      outputs.push_back(Unknown(node.output_types[i]));
    Amend(node, outputs);
    for (Value*& output : outputs) output = Typical(output);
    return outputs;
  }

  // Returns the first few outputs, of which something is known.
  Values Apply(const Node& node) {
    if (node.op == nullptr || node.role() == Role::kPlaceholder) return {};
    if (node.def.op == "VarHandleOp")
      return {NewVariable(
          {node.attr("dtype").type.value_or(DType::kInvalid), ToShape(*node.attr("shape").shape)})};
    if (node.def.op == "PlaceholderWithDefault" ||
        std::ranges::any_of(node.def.attr,
                            [](const auto& entry) { return entry.value.placeholder != nullptr; }))
      return {};
    if (node.def.op == "Const") {
      const TensorProto& proto = *node.attr("value").tensor;
      const Shape shape = proto.tensor_shape ? ToShape(*proto.tensor_shape) : Shape();
      if (shape.count() > kMostConstantElements) return {Parameter(node.output_types[0], shape)};
      return {Constant(ToTensor(proto))};
    }
    Values inputs;
    inputs.reserve(node.inputs.size());
    std::vector<DType> dtypes;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Port& input = node.inputs[i];
      const bool as_is = node.TakesReference(i) || input.node->role() == Role::kNextIteration;
      if (inputs.emplace_back(as_is ? At(input) : Read(input)) == nullptr) return {};
      if (node.unchecked) dtypes.push_back(input.dtype());
    }
    if (node.unchecked) node.CheckInputTypes(dtypes);
    if (node.role() != Role::kNone) return ApplyRole(node, inputs);
    dtypes = node.output_types;
    if (inputs.empty() && std::ranges::any_of(dtypes, IsRef)) return {};
    if (node.def.op == "Assign") return {Assigned(node, inputs)};
    std::ranges::replace_if(dtypes, IsRef, DType::kResource);
    origin = &node;
    const auto emit = [&] { return Emit(*node.op, std::move(inputs), node.attrs(), {}, dtypes); };
    if (node.signature->is_stateful) return emit();
    key_.assign(reinterpret_cast<const char*>(&node.op), sizeof(void*));
    key_.append(reinterpret_cast<const char*>(inputs.data()), inputs.size() * sizeof(void*));
    AppendKey(node.def.attr, key_);
    const auto known = results_.find(key_);
    return known != results_.end() ? known->second : results_.emplace(key_, emit()).first->second;
  }

  Values ApplyRole(const Node& node, const Values& inputs) {
    switch (node.role()) {
      case Role::kIdentity:
        return {inputs[0]};
      case Role::kSwitch:
        Unify(inputs[1]->shape, Shape());
        return {inputs[0], inputs[0]};
      case Role::kEnter:
      case Role::kExit:
      case Role::kNextIteration:
      case Role::kLoopCond:
        return {inputs[0]->dtype == DType::kResource
                    ? inputs[0]
                    : Parameter(inputs[0]->dtype, inputs[0]->shape)};
      case Role::kMerge: {
        Shape shape = inputs[0]->shape;
        for (const Value* input : inputs) shape = shape.CommonWith(input->shape);
        return {IsRef(node.output_types[0]) ? inputs[0] : Parameter(inputs[0]->dtype, shape),
                Parameter(DType::kInt32, Shape())};
      }
      default:
        return Declared(node, inputs);
    }
  }

  // Branches and loops may list their shapes. Otherwise a loop keeps those that it starts with.
  Values Declared(const Node& node, const Values& inputs) {
    const AttrValue* given = node.attrs().Find("output_shapes");
    const bool listed = given && ListOf(*given).shape.size() == node.output_types.size();
    const bool loop = node.role() == Role::kWhile;
    Values outputs;
    for (size_t i = 0; i < node.output_types.size() && (listed || loop); ++i) {
      outputs.push_back(loop && inputs[i]->dtype == DType::kResource
                            ? inputs[i]
                            : Parameter(node.output_types[i], listed
                                                                  ? ToShape(given->list->shape[i])
                                                                  : inputs[i]->shape));
    }
    return outputs;
  }

  Value* Assigned(const Node& node, const Values& inputs) {
    const std::optional<Referent> old = ReferentOf(inputs[0]);
    const bool same = old && node.attr("validate_shape").b.value_or(false);
    return NewVariable(
        {inputs[1]->dtype, same ? Unify(old->shape, inputs[1]->shape) : inputs[1]->shape});
  }

  // Adds what the node declares and what the caller has said.
  void Amend(const Node& node, Values& outputs) {
    for (int i = 0; i < std::ssize(outputs); ++i) {
      Value*& value = outputs[i];
      if (value == nullptr) continue;
      Shape shape = Shape::Unknown();
      Catching([&] { shape = node.DeclaredShape(i); }).IgnoreError();
      if (const auto refined = owner_.refined_.find({&node, i}); refined != owner_.refined_.end())
        shape = refined->second;
      if (const auto set = owner_.referents_.find({&node, i}); set != owner_.referents_.end())
        value = NewVariable(set->second);
      if (!shape.has_rank()) continue;
      const std::optional<Referent> referent =
          IsRef(node.output_types[i]) ? ReferentOf(value) : std::nullopt;
      const Shape inferred = referent ? referent->shape : value->shape;
      if (!shape.CompatibleWith(inferred)) continue;
      shape = Unify(shape, inferred);
      if (shape == inferred) continue;
      value = referent ? NewVariable({referent->dtype, shape}) : Parameter(value->dtype, shape);
    }
  }

  // Nothing follows from a float that is not a constant but its shape. So one value stands for all
  // of a shape, and a node that repeats another is looked up.
  Value* Typical(Value* value) {
    if (value == nullptr || value->constant || !IsFloating(value->dtype)) return value;
    auto hash = static_cast<size_t>(value->dtype);
    for (const int64_t dim : value->shape) hash = hash * 1000003 + dim;
    Value*& typical = typical_[hash];
    if (typical == nullptr) typical = Parameter(value->dtype, value->shape);
    return typical->dtype == value->dtype && typical->shape == value->shape ? typical : value;
  }

  Value* Unknown(DType dtype) {
    if (IsRef(dtype)) return NewVariable({RemoveRef(dtype), Shape::Unknown()});
    return dtype == DType::kInvalid ? nullptr : Parameter(dtype, Shape::Unknown());
  }

  Value* NewVariable(const Referent& referent) {
    const auto variable = std::make_shared<Variable>("");
    variables_.emplace(variable.get(), referent);
    return Constant(Tensor::OfObject(DType::kResource, variable));
  }

  Knowledge Assume(Variable& variable) override {
    const auto found = variables_.find(&variable);
    return found == variables_.end() ? Knowledge() : Knowledge{{}, found->second.shape};
  }

  const ShapeInference& owner_;
  std::unordered_map<size_t, Value*> typical_;       // By a hash of the dtype and shape.
  std::unordered_map<std::string, Values> results_;  // By op, inputs and attributes.
  std::string key_;
  std::vector<State> states_;  // By node id.
  std::unordered_map<const Object*, Referent> variables_;
};

ShapeInference& ShapeInference::Of(const Graph& graph) {
  std::call_once(graph.inference_made_,
                 [&] { graph.inference_ = std::make_shared<ShapeInference>(graph); });
  return *graph.inference_;
}

ShapeInference::ShapeInference(const Graph& graph) : graph_(graph) {}

ShapeInference::~ShapeInference() = default;

ShapeInference::Evaluator& ShapeInference::Current() {
  if (std::exchange(revision_, graph_.revision()) != revision_ || !evaluator_)
    evaluator_ = std::make_unique<Evaluator>(*this);
  return *evaluator_;
}

Shape ShapeInference::ShapeOf(const Port& port) {
  const std::lock_guard lock(mutex_);
  const Value* value = Current().Read(port);
  return value ? value->shape : Shape::Unknown();
}

Tensor ShapeInference::ConstantOf(const Port& port) {
  const std::lock_guard lock(mutex_);
  const Value* value = Current().Read(port);
  return value && !IsHandle(value->dtype) ? value->constant : Tensor();
}

std::optional<ShapeInference::Referent> ShapeInference::ReferentOf(const Port& port) {
  const std::lock_guard lock(mutex_);
  Evaluator& evaluator = Current();
  return evaluator.ReferentOf(evaluator.Read(port));
}

void ShapeInference::Check(const Node& node) {
  const std::lock_guard lock(mutex_);
  try {
    Current().Check(node);
  } catch (...) {
    evaluator_ = nullptr;  // It may refer to the node, which is about to go.
    throw;
  }
}

void ShapeInference::Refine(const Port& port, const Shape& shape) {
  const Shape both = Unify(ShapeOf(port), shape);
  const std::lock_guard lock(mutex_);
  refined_[port] = both;
  Current().Update(port);
}

void ShapeInference::SetReferent(const Port& port, const Referent& referent) {
  Require(port.dtype() == DType::kResource, "'{}' is not a resource handle", port.name());
  const std::lock_guard lock(mutex_);
  referents_.insert_or_assign(port, referent);
  Current().Update(port);
}

}  // namespace runnel
