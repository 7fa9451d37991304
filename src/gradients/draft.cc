#include "gradients/draft.h"

#include <algorithm>

#include "format/codec.h"

namespace runnel {
namespace {

// Gradients look at axes and sizes, which are short.
constexpr int64_t kLongestKnownConstant = 1024;

void Set(Map<AttrValue>& attrs, const NamedAttr& attr) {
  std::erase_if(attrs, [&](const auto& entry) { return entry.key == attr.key; });
  attrs.push_back(attr);
}

// The number of inputs in each of the op's lists. If they do not share one, attributes must say.
std::optional<int64_t> ListSize(const OpDef& def, int64_t inputs) {
  std::string counter;
  int64_t lists = 0;
  for (const OpDef::Arg& arg : def.input_arg) {
    const std::string own = arg.number_attr + arg.type_list_attr;
    if (own.empty()) continue;
    if (lists++ > 0 && own != counter) return std::nullopt;
    counter = own;
  }
  return lists == 0 ? 0 : std::max<int64_t>(0, inputs - std::ssize(def.input_arg) + lists) / lists;
}

Attrs Complete(const OpDef& def, const Values& inputs, const Attrs& given) {
  Map<AttrValue> attrs;
  for (const OpDef::Attr& declared : def.attr) {
    if (const AttrValue* value = Find(given.map(), declared.name))
      attrs.push_back(NamedAttr(declared.name, *value));
  }
  const std::vector<DType> dtypes = DTypesOf(inputs);
  const std::optional<int64_t> list_size = ListSize(def, std::ssize(inputs));
  std::vector<DType> expected;
  for (const OpDef::Arg& arg : def.input_arg) {
    const auto next = dtypes.begin() + std::min(std::ssize(expected), std::ssize(dtypes));
    if (list_size && !arg.number_attr.empty()) Set(attrs, {arg.number_attr, *list_size});
    if (list_size && !arg.type_list_attr.empty() && *list_size <= dtypes.end() - next)
      Set(attrs, {arg.type_list_attr, std::vector<DType>(next, next + *list_size)});
    if (!arg.type_attr.empty() && next != dtypes.end() &&
        (arg.number_attr.empty() || Attrs(attrs).Get(def, arg.number_attr).i > 0))
      Set(attrs, {arg.type_attr, *next});
    AppendDTypes(def, arg, Attrs(attrs), expected);
  }
  CheckAttrs(def, Attrs(attrs));
  expected.clear();
  for (const OpDef::Arg& arg : def.input_arg) AppendDTypes(def, arg, Attrs(attrs), expected);
  Require(expected.size() == dtypes.size(), "expected {} inputs, got {}", expected.size(),
          dtypes.size());
  for (size_t i = 0; i < dtypes.size(); ++i) {
    Require(dtypes[i] == RemoveRef(expected[i]) || dtypes[i] == DType::kInvalid,
            "expected input {} to be {}, got {}", i, expected[i], dtypes[i]);
  }
  return Attrs::Owning(std::move(attrs));
}

std::vector<DType> OutputTypes(const Call& call) {
  std::vector<DType> dtypes;
  for (const OpDef::Arg& arg : call.op->def.output_arg)
    AppendDTypes(call.op->def, arg, call.attrs, dtypes);
  return dtypes;
}

void InferShapes(Call& call) {
  const auto by_reference = [](const OpDef::Arg& arg) { return arg.is_ref; };
  if (call.Is("Const")) {
    const TensorProto& proto = *call.Attr("value").tensor;
    call.out() = proto.tensor_shape ? ToShape(*proto.tensor_shape) : Shape();
    // A constant of an inexact type may be the very thing that is differentiated, or fed.
    const DType dtype = call.out_dtype();
    if ((dtype == DType::kInt32 || dtype == DType::kInt64) && proto.dtype == dtype &&
        call.out().count() <= kLongestKnownConstant)
      call.outputs[0]->constant = ToTensor(proto);
  } else if (call.op->role == Role::kIdentity) {
    call.out() = call.shape(0);
  } else if (std::ranges::none_of(call.op->def.input_arg, by_reference)) {
    call.InferShapes();
  }
}

}  // namespace

const OpType& MissingOp() {
  static const auto* const op = new OpType{{.traits = kStateful}, {}};
  return *op;
}

std::vector<DType> DTypesOf(const Values& values) {
  std::vector<DType> dtypes;
  for (const Value* value : values) dtypes.push_back(value->dtype);
  return dtypes;
}

NamedAttr FunctionAttr(std::string_view name, NameAttrList function) {
  NamedAttr attr(name, AttrValue());
  Present(attr.value.func) = std::move(function);
  return attr;
}

NamedAttr FunctionAttr(std::string_view name, std::vector<NameAttrList> functions) {
  NamedAttr attr(name, AttrValue());
  Present(attr.value.list).func = std::move(functions);
  return attr;
}

Value* Draft::Parameter(DType dtype, const Shape& shape) {
  return storage_.NewValue(RemoveRef(dtype), shape);
}

DraftCall& Draft::Add(const OpType& op, Values inputs, Attrs attrs) {
  DraftCall& call = calls_.emplace_back();
  call.op = &op;
  call.attrs = std::move(attrs);
  call.inputs = std::move(inputs);
  call.environment = &shared_.environment;
  call.position = calls_.size() - 1;
  return call;
}

void Draft::AddOutputs(DraftCall& call, std::span<const DType> dtypes) {
  for (size_t i = call.outputs.size(); i < dtypes.size(); ++i)
    call.outputs.emplace_back(Parameter(dtypes[i]))->producer = &call;
  try {
    InferShapes(call);
  } catch (const Error&) {
    // The run that needs the call reports the fault.
    for (Value* output : call.outputs) output->shape = Shape::Unknown();
  }
}

Values Draft::Emit(std::string_view name, Values inputs, Attrs attrs, std::any /*payload*/) {
  const OpType* op = name.starts_with('_') ? nullptr : FindOp(name);
  if (op == nullptr)
    Fail(Code::kNotFound, "no gradient is defined: it would need the op '{}'", name);
  try {
    Require(std::ranges::count(inputs, nullptr) == 0, "an input is null");
    // Each differentiation sums into arrays of its own.
    if (name == "TensorArrayGradV3") attrs = attrs.With({{"source", shared_.prefix}});
    attrs = Complete(op->def, inputs, attrs);
  } catch (const Error& error) {
    Fail(error.code(), "its gradient cannot use {}: {}", name, error.what());
  }
  DraftCall& call = Add(*op, std::move(inputs), std::move(attrs));
  AddOutputs(call, OutputTypes(call));
  return call.outputs;
}

Value* Draft::Constant(const TensorProto& proto) {
  AttrValue value;
  Present(value.tensor) = proto;
  Value*& constant = constants_[Encode(value)];
  if (constant == nullptr)
    constant = (*this)("Const", {}, {{"value", value}, {"dtype", proto.dtype}});
  return constant;
}

Value* Draft::Zeros(Value* like, DType dtype) {
  if (like->dtype != DType::kResource) return (*this)("ZerosLike", {like});
  return (*this)("Fill", {(*this)("VariableShape", {like}), Constant(Tensor::Zeros(dtype, {}))});
}

Values Draft::Rewrite(DraftCall& call, Values inputs, const Attrs& attrs) {
  const auto had = std::ssize(call.outputs);
  call.inputs = std::move(inputs);
  call.attrs = Complete(call.op->def, call.inputs, attrs);
  call.changed = true;
  AddOutputs(call, OutputTypes(call));
  return {call.outputs.begin() + had, call.outputs.end()};
}

void Draft::Follow(DraftCall& call, std::span<const Node* const> controls) const {
  const auto follow = [&](const DraftCall* before) {
    if (before) call.branch_depth = std::max(call.branch_depth, before->branch_depth);
  };
  for (const Node* control : controls) {
    if (DraftCall* before = CallOf(control)) follow(call.controls.emplace_back(before));
  }
  for (const Value* input : call.inputs) follow(ProducerOf(input));
  call.loaded = true;
}

void Draft::LoadNode(const Node& node) {
  // The body of a loop runs only if its condition held.
  if (node.role() == Role::kSwitch && node.inputs[1].node->role() == Role::kLoopCond &&
      bound_.contains(node.inputs[0].node))
    return Bind(node, ValueOf(node.inputs[0]));
  Values inputs;
  for (const Port& input : node.inputs) inputs.push_back(ValueOf(input));
  const OpType* op = node.op ? node.op : &MissingOp();
  Attrs attrs = node.attrs();
  if (op->role == Role::kNextIteration || op->role == Role::kLoopCond) {
    op = FindOp("Identity");
    attrs = {{"T", inputs[0]->dtype}};
  } else if (!node.op && node.signature) {
    op = FindOp(node.signature->is_stateful ? "StatefulPartitionedCall" : "PartitionedCall");
    attrs = {FunctionAttr("f", {.name = node.def.op, .attr = node.def.attr}),
             {"Tin", DTypesOf(inputs)},
             {"Tout", node.output_types}};
  }
  DraftCall& call = *(loaded_[&node] = &Add(*op, std::move(inputs), std::move(attrs)));
  call.origin = &node;
  Follow(call, node.controls);
  if (op->role == Role::kSwitch) ++call.branch_depth;
  if (op->role == Role::kMerge && call.branch_depth > 0) --call.branch_depth;
  AddOutputs(call, node.output_types);
  for (int i = 0; i < std::ssize(call.outputs); ++i) {
    // A variable may come to have another shape than it was declared with.
    if (!call.out(i).has_rank() && !IsRef(node.output_types[i]))
      call.out(i) = node.DeclaredShape(i);
  }
}

void Draft::LoadFrame(const std::shared_ptr<const Frame>& frame) {
  std::vector<const Node*> enters;
  for (const Frame::Carried& carried : frame->carried) enters.push_back(carried.initial.node);
  std::ranges::copy(ConstantsOf(*frame), std::back_inserter(enters));
  Values inputs;
  std::vector<const Node*> controls;
  for (const Node* enter : enters) {
    inputs.push_back(ValueOf(enter->inputs[0]));
    controls.insert(controls.end(), enter->controls.begin(), enter->controls.end());
  }
  DraftCall& loop = Add(*FindOp("While"), inputs, {});
  loop.frame = frame;
  Follow(loop, controls);
  AddOutputs(loop, DTypesOf(inputs));
  for (size_t i = 0; i < frame->carried.size(); ++i) {
    for (const Node* exit : frame->carried[i].exits) {
      DraftCall& call = Add(*FindOp("Identity"), {loop.outputs[i]}, {{"T", inputs[i]->dtype}});
      call.origin = exit;
      loaded_[exit] = &call;
      Follow(call, {});
      AddOutputs(call, exit->output_types);
    }
  }
}

void Draft::Load(std::span<const Item> items) {
  for (const Item& item : items) {
    if (item.loop) {
      LoadFrame(item.loop);
    } else if (item.node->role() != Role::kEnter && !bound_.contains(item.node) &&
               !loaded_.contains(item.node)) {
      LoadNode(*item.node);
    }
  }
}

DraftCall* Draft::CallOf(const Node* node) const {
  const auto found = loaded_.find(node);
  return found == loaded_.end() ? nullptr : found->second;
}

Value* Draft::ValueNamed(const std::string& tensor) {
  const auto is_there = [&](const Port& port) {
    return loaded_.contains(port.node) || bound_.contains(port.node);
  };
  const Port port = nodes_.GetPort(tensor, Code::kNotFound);
  if (!is_there(port)) Load(OrderNodes({&port.node, 1}, is_there));
  return ValueOf(port);
}

Value* Draft::ValueOf(const Port& port) {
  if (const auto bound = bound_.find(port.node); bound != bound_.end()) return bound->second;
  Require(loaded_.contains(port.node), "'{}' is inside a loop", port.name());
  DraftCall& call = *loaded_[port.node];
  if (port.index >= std::ssize(call.outputs)) {
    constexpr int kMostOutputs = 1 << 16;
    Require(port.index < kMostOutputs, "there is no tensor '{}'", port.name());
    AddOutputs(call, std::vector(port.index + 1, DType::kInvalid));
  }
  return call.outputs[port.index];
}

}  // namespace runnel
