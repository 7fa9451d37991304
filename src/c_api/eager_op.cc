#include "c_api/attr_values.h"
#include "c_api/eager.h"
#include "c_api/session.h"
#include "core/devices.h"

using namespace runnel;

struct TFE_Op {
  ~TFE_Op() { DropInputs(); }

  void Hold(TFE_TensorHandle* input) {
    constexpr size_t kUsual = 4;
    inputs.reserve(kUsual);
    ++inputs.emplace_back(&Required(input, "an input"))->owners;
  }
  // One that is given a list, or a single tensor, out of turn stops the inference of attributes.
  void NoteArgument(bool is_list, int length) {
    const std::vector<OpDef::Arg>& args = signature->input_arg;
    const size_t next = arguments++;
    const bool fits = next < args.size() && is_list == !(args[next].number_attr.empty() &&
                                                         args[next].type_list_attr.empty());
    if (fits && inferred == next && length > 0) ++inferred;
  }
  // As in libtensorflow, an attribute keeps the first value that it is given or that an input
  // implies.
  void Set(std::string_view name, AttrValue value) {
    const auto implies = [&](const OpDef::Arg& arg) {
      return name == arg.type_attr || name == arg.number_attr || name == arg.type_list_attr;
    };
    if (Find(def.attr, name) == nullptr &&
        std::ranges::none_of(std::span(signature->input_arg).first(inferred), implies))
      def.attr.push_back({{}, std::string(name), std::move(value)});
  }
  void DropInputs() {
    arguments = inferred = 0;
    std::ranges::for_each(inputs, TFE_DeleteTensorHandle);
    inputs.clear();
    lengths.clear();
  }

  TFE_Context* context;
  std::shared_ptr<const OpDef> signature;
  NodeDef def;
  std::vector<TFE_TensorHandle*> inputs = {};
  std::vector<int> lengths = {};  // For each call that added inputs; empty until one adds a list.
  size_t arguments = 0,
         inferred = 0;  // Calls that added inputs; the first few, which imply attributes.
  Status status = {};   // The first fault in setting attributes.
};

namespace {

std::shared_ptr<const OpDef> FindSignature(TFE_Context* context, const char* name) {
  auto signature = Required(context, "context").context.FindSignature(Text(name, "name"));
  if (signature == nullptr) FailUnknownOp(name);
  return signature;
}

void Set(TFE_Op* op, const char* name, TF_Status* status, FunctionRef<AttrValue()> value) {
  Guarded(status, [&] { Required(op, "op").Set(Text(name, "name"), value()); });
}

void Set(TFE_Op* op, const char* name, FunctionRef<AttrValue()> value) {
  if (op) op->status.Update(Catching([&] { op->Set(Text(name, "name"), value()); }));
}

AttrValue FunctionOf(const TFE_Op* op) {
  return ValueOf(NameAttrList{.name = Required(op, "value").def.op, .attr = op->def.attr});
}

int LengthOf(TFE_Op* op, std::vector<OpDef::Arg> OpDef::* args, const char* name,
             TF_Status* status) {
  return Guarded(
      status,
      [&] {
        const OpDef& signature = *Required(op, "op").signature;
        std::vector<DType> dtypes;
        for (const TFE_TensorHandle* input : op->inputs) dtypes.push_back(input->tensor.dtype());
        Map<AttrValue> attrs = op->def.attr;
        // As far as the inputs so far tell.
        if (!dtypes.empty())
          Catching([&] { InferAttrs(signature, dtypes, op->lengths, attrs); }).IgnoreError();
        const auto arg =
            std::ranges::find(signature.*args, Text(name, "arg_name"), &OpDef::Arg::name);
        if (arg != (signature.*args).end() && !(arg->number_attr + arg->type_list_attr).empty() &&
            !Find(attrs, arg->number_attr + arg->type_list_attr))
          Fail(Code::kNotFound, "the attribute '{}' has not been set",
               arg->number_attr + arg->type_list_attr);
        return ArgLength(signature, signature.*args, name, Attrs(attrs));
      },
      -1);
}

void Record(TFE_Context& context, StepStats& stats) {
  const std::lock_guard lock(context.mutex);
  std::vector<DeviceStepStats>& all = context.recorded.step_stats.dev_stats;
  for (DeviceStepStats& fresh : stats.dev_stats) {
    auto device = std::ranges::find(all, fresh.device, &DeviceStepStats::device);
    if (device == all.end()) device = all.insert(device, {.device = fresh.device});
    std::ranges::move(fresh.node_stats, std::back_inserter(device->node_stats));
  }
}

}  // namespace

TFE_Op* TFE_NewOp(TFE_Context* context, const char* name, TF_Status* status) {
  return Guarded(status,
                 [&] { return new TFE_Op{context, FindSignature(context, name), {.op = name}}; });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return Guarded(status, [&] { return Required(op, "op").def.op.c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return Guarded(status, [&] { return Required(op, "op").context; });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status) {
  Guarded(status, [&] {
    Required(op, "op").def.device = DeviceName::Parse(device ? device : "").ToString();
  });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return Guarded(status, [&] { return Required(op, "op").def.device.c_str(); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  Guarded(status, [&] {
    Required(op, "op").Hold(input);
    op->NoteArgument(false, 1);
    if (!op->lengths.empty()) op->lengths.push_back(1);
  });
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status) {
  Guarded(status, [&] {
    Require(std::ranges::count(Items(inputs, count, "inputs"), nullptr) == 0, "an input is null");
    if (Required(op, "op").lengths.empty()) op->lengths.assign(op->inputs.size(), 1);
    op->lengths.push_back(count);
    op->NoteArgument(true, count);
    for (int i = 0; i < count; ++i) op->Hold(inputs[i]);
  });
}

int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status) {
  return Guarded(status, [&] { return static_cast<int>(Required(op, "op").inputs.size()); }, -1);
}

TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status) {
  return Guarded(status, [&] {
    Require(index >= 0 && index < std::ssize(Required(op, "op").inputs), "there is no input {}",
            index);
    return op->inputs[index];
  });
}

int TFE_OpGetInputLength(TFE_Op* op, const char* arg_name, TF_Status* status) {
  return LengthOf(op, &OpDef::input_arg, arg_name, status);
}

int TFE_OpGetOutputLength(TFE_Op* op, const char* arg_name, TF_Status* status) {
  return LengthOf(op, &OpDef::output_arg, arg_name, status);
}

TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list,
                              TF_Status* status) {
  return Guarded(status, [&] {
    const OpDef& signature = *Required(op, "op").signature;
    const auto attr = std::ranges::find(signature.attr, Text(name, "name"), &OpDef::Attr::name);
    Require(attr != signature.attr.end(), "'{}' has no attribute '{}'", signature.name, name);
    Required(is_list, "is_list") = attr->type.starts_with("list(");
    return ToAttrType(attr->type);
  });
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_name, const char* name,
                                  unsigned char* is_list, TF_Status* status) {
  const std::unique_ptr<TFE_Op> op(TFE_NewOp(context, op_name, status));
  return op ? TFE_OpGetAttrType(op.get(), name, is_list, status) : TF_ATTR_INT;
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  Set(op, name, [&] { return ValueOf(Bytes(value, length)); });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                             const size_t* lengths, int count) {
  Set(op, name, [&] { return StringListValue(values, lengths, count); });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) {
  Set(op, name, [&] { return ValueOf(value); });
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  Set(op, name, [&] { return ListValue(values, count); });
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) {
  Set(op, name, [&] { return ValueOf(value); });
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  Set(op, name, [&] { return ListValue(values, count); });
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) {
  Set(op, name, [&] { return ValueOf(value); });
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  Set(op, name, [&] { return ListValue(values, count); });
}

void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) {
  Set(op, name, [&] { return ValueOf(value); });
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  Set(op, name, [&] { return ListValue(values, count); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims,
                        TF_Status* status) {
  Set(op, name, status, [&] { return ValueOf(ToShape(dims, num_dims)); });
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims,
                            int count, TF_Status* status) {
  Set(op, name, status, [&] { return ShapeListValue(dims, num_dims, count); });
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  Set(op, name, status, [&] { return ValueOf(value); });
}

void TFE_OpSetAttrValueProto(const TFE_Op* op, const char* name, const void* proto, size_t length,
                             TF_Status* status) {
  Set(const_cast<TFE_Op*>(op), name, status, [&] { return ParsedValue(proto, length); });
}

void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* function, size_t length) {
  Set(op, name, [&] { return FunctionValue(function, length); });
}

void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* value) {
  Set(op, name, [&] { return FunctionOf(value); });
}

void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** values, int count) {
  Set(op, name, [&] {
    Items(values, count, "values");
    return MakeList(count, [&](int i) { return FunctionOf(values[i]); });
  });
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** outputs, int* count, TF_Status* status) {
  int made = 0;
  const bool done = Guarded(status, [&] {
    ThrowIfError(Required(op, "op").status);
    TFE_Context& context = *op->context;
    const Converted<const Tensor*> inputs(
        op->inputs.data(), static_cast<int>(op->inputs.size()), "inputs",
        [](const TFE_TensorHandle* input) { return &input->tensor; });
    // An op on a variable runs where the variable is.
    for (const TFE_TensorHandle* input : op->inputs) {
      if (input->device && input->tensor.dtype() == DType::kResource)
        op->def.device = *input->device;
    }
    std::shared_ptr<const KernelAndDevice> kernel;
    ThrowIfError(context.context.GetKernel(op->def, inputs.items(), op->lengths, &kernel));
    Require(kernel->num_outputs() <= Required(count, "count"),
            "'{}' has {} outputs, but there is room for {}", op->def.op, kernel->num_outputs(),
            *count);
    Items(outputs, kernel->num_outputs(), "outputs");
    const auto receive = [&](size_t i, Tensor&& result) {
      outputs[i] =
          new TFE_TensorHandle{std::move(result), context.device_names[kernel->device_index()]};
      ++made;
    };
    StepStats stats;
    ThrowIfError(
        kernel->Run(inputs.items(), receive, {.step_stats = context.recording ? &stats : nullptr}));
    if (!stats.dev_stats.empty()) Record(context, stats);
    *count = made;
    return true;
  });
  for (int i = 0; i < made && !done; ++i)
    TFE_DeleteTensorHandle(std::exchange(outputs[i], nullptr));
  if (op) op->DropInputs();
}
