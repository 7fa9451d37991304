#include "gpu/translator.h"

#include "gpu/forms.h"

namespace runnel::gpu {

using enum Array::Place;

Operand Translator::NewArray(DType dtype, const Shape& shape, Array::Place place, int position) {
  segment_.positions.push_back(position);
  return segment_.program.Add(dtype, shape, place);
}

void Translator::Import(const Value* value, int position, bool on_gpu) {
  Alias(value, NewArray(value->dtype, value->shape, on_gpu ? kDeviceInput : kHostInput, position));
}

void Translator::Translate(const Call& call, FunctionRef<bool(const Value*)> is_needed) {
  origin_ = call.origin;
  is_needed_ = is_needed;
  WriteForm(*this, call);
  for (const Value* output : call.outputs) {
    const int array = operands_.at(output).array;
    if (segment_.program.arrays[array].place == kVariable) readers_[array].push_back(output);
  }
}

void Translator::Export(const Value* value, int position, bool on_gpu) {
  const Array::Place place = on_gpu ? kDeviceOutput : kHostOutput;
  const Operand operand = Read(value);
  Array& array = segment_.program.arrays[operand.array];
  if (array.place == kTemporary && array.bytes == value->bytes() && operand.view.contiguous()) {
    array.place = place;
    segment_.positions[operand.array] = position;
  } else {
    Add({Kind::kMap, {operand}, {NewArray(value->dtype, value->shape, place, position)}});
  }
}

Operand Translator::Constant(const Tensor& tensor) {
  segment_.constants.push_back(tensor);
  const Operand operand = NewArray(tensor.dtype(), tensor.shape(), kConstant, -1);
  segment_.program.arrays.back().data = tensor.data();
  return operand;
}

Operand Translator::Read(const Value* value) {
  if (value->constant && !operands_.contains(value)) Alias(value, Constant(value->constant));
  return operands_.at(value);
}

Operand Translator::Read(const Value* value, const StridedView& view) {
  Operand operand = Read(value);
  if (std::optional<StridedView> both = Compose(operand.view, view)) {
    operand.view = std::move(*both);
    return operand;
  }
  Alias(value, operand = Dense(operand));
  const int64_t start = operand.view.offset;
  operand.view = view;
  operand.view.offset += start;
  return operand;
}

Operand Translator::ReadDense(const Value* value, const Shape& shape) {
  Alias(value, Dense(Read(value)));
  return Read(value, StridedView::Dense(shape));
}

Operand Translator::Dense(const Operand& operand) {
  if (operand.view.contiguous()) return operand;
  const Operand copy = NewArray(operand.dtype, operand.view.dims, kTemporary, -1);
  Add({Kind::kMap, {operand}, {copy}});
  return copy;
}

Operand Translator::Define(const Value* value, const Shape& shape) {
  Operand operand = NewArray(value->dtype, value->shape, kTemporary, -1);
  Alias(value, operand);
  operand.view = StridedView::Dense(shape);
  return operand;
}

Operand Translator::VariableOf(const Value* handle, DType dtype, const Shape& shape) {
  const Handle& object = handle->constant.item<Handle>();
  if (!variables_.contains(object.get())) {
    const auto position = static_cast<int>(segment_.variables.size());
    segment_.variables.push_back(
        {std::static_pointer_cast<Variable>(object), dtype, shape, origin_});
    variables_.emplace(object.get(), NewArray(dtype, shape, kVariable, position));
  }
  const Operand& operand = variables_.at(object.get());
  Require(operand.dtype == dtype && Shape(operand.view.dims) == shape,
          "cannot use the variable '{}' both as {} {} and as {} {}",
          static_cast<Variable&>(*object).name(), operand.dtype, Shape(operand.view.dims), dtype,
          shape);
  return operand;
}

void Translator::Add(Operation operation, std::string fault) {
  segment_.program.operations.push_back(std::move(operation));
  segment_.blames.push_back({origin_, std::move(fault)});
}

// What was read must not change, and an element must not be read after its place is written.
void Translator::Overwrite(Operation operation) {
  const Operand target = operation.outputs[0];
  const auto rescued = [&](const Operand& operand) {
    const Operand copy = NewArray(operand.dtype, operand.view.dims, kTemporary, -1);
    Add({Kind::kMap, {operand}, {copy}});
    return copy;
  };
  for (const Value* value : std::exchange(readers_[target.array], {})) {
    if (Read(value).array == target.array && is_needed_(value)) Alias(value, rescued(Read(value)));
  }
  for (Operand& input : operation.inputs) {
    if (input.array == target.array && !input.view.contiguous()) input = rescued(input);
  }
  segment_.variables[segment_.positions[target.array]].written = true;
  Add(std::move(operation));
}

}  // namespace runnel::gpu
