#include "compile/block_builder.h"

#include <algorithm>

#include "compile/kernel.h"
#include "graph/context.h"

namespace runnel {
namespace {

// Inlining and unrolling can blow a small file up; past this many calls the compiler gives up.
constexpr int64_t kMaxCalls = 20'000'000;
// Constants up to this size are merged by content, and larger ones by address.
constexpr int64_t kSmallConstantBytes = 128;
// A result is folded if it is small, or not much larger than what it is made from. A large tensor
// of zeros is cheaper to write when it is needed than to keep.
constexpr int64_t kAlwaysFoldBytes = 1 << 20;
constexpr int64_t kAlwaysFoldViewBytes = 16 << 10;
constexpr int64_t kMostFoldGrowth = 8;
constexpr int64_t kMostInferredBytes = 4 << 10;

// For a call that the compiler wrote: an output has the type of an input with the same attribute.
std::vector<DType> OutputTypes(const OpDef& def, const Values& inputs, const Attrs& attrs) {
  std::vector<DType> dtypes;
  for (const OpDef::Arg& arg : def.output_arg) {
    const auto like = std::ranges::find(def.input_arg, arg.type_attr, &OpDef::Arg::type_attr);
    if (arg.type_attr.empty() || like == def.input_arg.end()) {
      AppendDTypes(def, arg, attrs, dtypes);
    } else {
      dtypes.push_back(inputs[like - def.input_arg.begin()]->dtype);
    }
  }
  return dtypes;
}

bool AllConstant(const Values& values) {
  return std::ranges::all_of(values,
                             [](const Value* value) { return static_cast<bool>(value->constant); });
}

int64_t KnownBytes(const Values& values) {
  int64_t bytes = 0;
  for (const Value* value : values) {
    bytes = AddDims(bytes, std::max<int64_t>(0, value->bytes()));
  }
  return bytes;
}

}  // namespace

size_t BlockBuilder::CallHash::operator()(const Call* call) const {
  size_t hash = std::hash<const void*>()(call->op) + call->attrs.Hash();
  for (const Value* input : call->inputs) hash = hash * 1000003 + input->id;
  if (const auto* view = std::any_cast<StridedView>(&call->payload)) hash += view->offset;
  return hash;
}

bool BlockBuilder::SameCall::operator()(const Call* a, const Call* b) const {
  if (a->op != b->op || a->inputs != b->inputs || a->guard != b->guard || a->device != b->device ||
      a->dead || b->dead)
    return false;
  if (a->Is("_View")) return a->Payload<StridedView>() == b->Payload<StridedView>();
  return !a->payload.has_value() && !b->payload.has_value() && a->attrs.SameAs(b->attrs);
}

Values BlockBuilder::Emit(std::string_view name, Values inputs, Attrs attrs, std::any payload) {
  const OpType* op = FindOp(name);
  if (op == nullptr) Fail(Code::kInternal, "a lowering uses the unknown op '{}'", name);
  const std::vector<DType> output_types = OutputTypes(op->def, inputs, attrs);
  return Emit(*op, std::move(inputs), std::move(attrs), std::move(payload), output_types);
}

Values BlockBuilder::Emit(const OpType& op, Values inputs, Attrs attrs, std::any payload,
                          std::span<const DType> output_types) {
  std::optional<Homes>& homes = compilation_.homes;
  if (!homes)
    return EmitHere(op, std::move(inputs), std::move(attrs), std::move(payload), output_types);
  const int asked = compilation_.device;
  const int device = compilation_.device = homes->DeviceFor(inputs, asked);
  if (!compilation_.environment.devices.IsOwn(device))
    compilation_.assumptions.TrustOnlyDeclarations();
  const bool is_source = inputs.empty();
  Values outputs = EmitHere(op, std::move(inputs), attrs, std::move(payload), output_types);
  compilation_.device = asked;
  if (!is_source || outputs.empty() || outputs[0]->dtype != DType::kResource ||
      !outputs[0]->constant)
    return outputs;
  homes->Settle(*outputs[0], device);
  auto* variable = dynamic_cast<Variable*>(outputs[0]->constant.item<Handle>().get());
  // To the oldest op, no dimensions meant any.
  if (variable && op.name() != "Variable")
    compilation_.assumptions.Declare(*variable, ToShape(*attrs.Get(op.def, "shape").shape));
  return outputs;
}

Values BlockBuilder::EmitHere(const OpType& op, Values inputs, Attrs attrs, std::any payload,
                              std::span<const DType> output_types) {
  if (++compilation_.calls > kMaxCalls) {
    Fail(Code::kResourceExhausted,
         "the graph has more than {} calls once its functions are inlined", kMaxCalls);
  }
  for (Value*& input : inputs) input = Import(input);
  Call call = {.op = &op,
               .attrs = std::move(attrs),
               .payload = std::move(payload),
               .inputs = std::move(inputs),
               .guard = guard ? Import(guard) : nullptr,
               .origin = origin,
               .environment = &compilation_.environment,
               .device = compilation_.device};
  // Most calls are lowered or folded away, so outputs join the block only when the call does.
  std::vector<Value> outputs(output_types.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].dtype = output_types[i];
    call.outputs.push_back(&outputs[i]);
  }
  call.InferShapes();
  if (Lowered lowered = Simplify(call); lowered.applies) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      Require(lowered.values[i]->dtype == output_types[i], "expected output {} to be {}, got {}", i,
              output_types[i], lowered.values[i]->dtype);
    }
    return std::move(lowered.values);
  }
  if (const auto twin = pure_calls_.find(&call); twin != pure_calls_.end()) return (*twin)->outputs;

  Call& kept = block_.call_storage.emplace_back(std::move(call));
  for (Value*& output : kept.outputs) {
    output = block_.NewValue(output->dtype, output->shape);
    output->producer = &kept;
  }
  for (Value* input : kept.inputs) ++input->uses;
  if (kept.guard) ++kept.guard->uses;
  kept.position = block_.calls.size();
  block_.calls.push_back(&kept);
  if (!op.Has(kStateful)) pure_calls_.insert(&kept);
  NoteResources(kept);
  return kept.outputs;
}

Lowered BlockBuilder::Simplify(const Call& call) {
  const OpType& op = *call.op;
  if (Lowered widened = Widen(call); widened.applies) return widened;
  if (op.lower) {
    if (Lowered lowered = op.lower(*this, call); lowered.applies) return lowered;
  }
  if (!call.IsStatic() || op.Has(kStateful | kAnyShape)) return {};
  if (HasNothingToCompute(call)) {
    Values empty;
    for (const Value* output : call.outputs)
      empty.push_back(Constant(Tensor(output->dtype, output->shape)));
    return empty;
  }
  if (compilation_.inferring) return FoldIfSmall(call);
  return Specialize(call);
}

// A fault in the values is left for a run to find, as TensorFlow leaves it.
Lowered BlockBuilder::FoldIfSmall(const Call& call) {
  Lowered folded;
  if (AllConstant(call.inputs) && KnownBytes(call.outputs) <= kMostInferredBytes &&
      std::ranges::all_of(call.outputs, [](const Value* output) { return output->shape.known(); }))
    Catching([&] { folded = Specialize(call); }).IgnoreError();
  return folded;
}

Lowered BlockBuilder::Specialize(const Call& call) {
  const OpType& op = *call.op;
  if (op.expand && (!op.Has(kExpandsLast) || compilation_.scheduling))
    return op.expand(*this, call);
  if (op.view && !call.Is("_View")) {
    StridedView view = op.view(call);
    StridedView dense = StridedView::Dense(call.out());
    if (!view.contiguous()) return View(View(call.inputs[0], std::move(view)), std::move(dense));
    dense.offset = view.offset;
    return View(call.inputs[0], std::move(dense));
  }
  return Fold(call);
}

Lowered BlockBuilder::Widen(const Call& call) {
  const OpType& op = *call.op;
  const auto half = [](const Value* value) { return IsHalf(value->dtype); };
  if (!(op.map ? !op.Has(kTakesHalves) : op.Has(kWidensHalves)) ||
      (std::ranges::none_of(call.inputs, half) && std::ranges::none_of(call.outputs, half)))
    return {};
  Values inputs;
  for (Value* input : call.inputs)
    inputs.push_back(half(input) ? Cast(input, DType::kFloat) : input);
  std::vector<DType> dtypes;
  for (const Value* output : call.outputs)
    dtypes.push_back(half(output) ? DType::kFloat : output->dtype);
  Values outputs = Emit(op, std::move(inputs), call.attrs, call.payload, dtypes);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (half(call.outputs[i])) outputs[i] = Cast(outputs[i], call.outputs[i]->dtype);
  }
  return outputs;
}

Lowered BlockBuilder::Fold(const Call& call) {
  if (!AllConstant(call.inputs)) return {};
  if (KnownBytes(call.outputs) > std::max(call.op->view ? kAlwaysFoldViewBytes : kAlwaysFoldBytes,
                                          kMostFoldGrowth * KnownBytes(call.inputs)))
    return {};
  std::vector<Tensor> results(call.outputs.size());
  std::vector<Tensor*> tensors;
  for (Value* input : call.inputs) tensors.push_back(&input->constant);
  for (Tensor& result : results) tensors.push_back(&result);
  Scratch scratch;
  Context context(call, tensors.data(), scratch);
  for (int i = 0; i < std::ssize(results) && !MakesOwnOutputs(call); ++i)
    context.Allocate(i, call.out(i));
  MakeKernel(call)(context);
  Values folded;
  for (const Tensor& result : results) {
    compilation_.folded_bytes += result.buffer().unique() ? result.bytes() : 0;
    folded.push_back(Constant(result));
  }
  return folded;
}

void BlockBuilder::NoteResources(Call& call) {
  const auto unknown_handle = [](const Value* input) {
    return input->dtype == DType::kResource && !input->constant && !input->From("_NewArray");
  };
  if (call.Is("_Loop") ||
      (!call.op->Has(kReadOnly) && std::ranges::any_of(call.inputs, unknown_handle)))
    histories_[1].clear();
  for (const Value* input : call.inputs) {
    if (input->dtype != DType::kResource) continue;
    histories_[static_cast<bool>(input->constant)][input].push_back(&call);
    if (!input->constant || call.op->Has(kReadOnly)) continue;
    for (const Handle& handle : input->constant.flat<Handle>()) {
      auto* variable = dynamic_cast<Variable*>(handle.get());
      if (variable == nullptr) continue;
      if (call.op->Has(kInPlace)) {
        compilation_.assumptions.NoteWriteInPlace(*variable);
      } else {
        // Any other op may hand the handle on to a write that cannot be traced.
        compilation_.assumptions.NoteWrite(
            *variable, call.Is("AssignVariableOp") ? call.shape(1) : Shape::Unknown());
      }
    }
  }
}

Value* BlockBuilder::Constant(const Tensor& tensor) {
  const bool small = tensor.dtype() != DType::kString && tensor.bytes() <= kSmallConstantBytes;
  const size_t hash = small ? std::hash<std::string_view>()(
                                  {tensor.data<char>(), static_cast<size_t>(tensor.bytes())})
                            : std::hash<void*>()(tensor.data());
  const auto [first, last] = constants_.equal_range(hash);
  for (auto entry = first; entry != last; ++entry) {
    if (entry->second->constant == tensor) return entry->second;
  }
  Value* value = block_.NewValue(tensor.dtype(), tensor.shape());
  value->constant = tensor.Retained();
  constants_.emplace(hash, value);
  return value;
}

Value* BlockBuilder::Constant(const TensorProto& proto) {
  Tensor& tensor = compilation_.stored_tensors[&proto];
  if (!tensor) tensor = ToTensor(proto);
  return Constant(tensor);
}

std::span<Call* const> BlockBuilder::History(const Value* handle) const {
  const auto& histories = histories_[static_cast<bool>(handle->constant)];
  const auto found = histories.find(handle);
  return found == histories.end() ? std::span<Call* const>() : found->second;
}

Value* BlockBuilder::Parameter(DType dtype, const Shape& shape) {
  return block_.parameters.emplace_back(block_.NewValue(dtype, shape));
}

Value* BlockBuilder::Import(Value* value) {
  if (value->block == &block_) return value;
  if (value->constant) return Constant(value->constant);
  Value*& imported = imported_[value];
  if (imported == nullptr) {
    imported = Parameter(value->dtype, value->shape);
    imported->captured = value;
    captures_.push_back(value);
  }
  return imported;
}

}  // namespace runnel
