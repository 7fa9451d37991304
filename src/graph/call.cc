#include "graph/call.h"

#include <algorithm>

#include "graph/known_dims.h"
#include "runnel/node.h"

namespace runnel {
namespace {

// Arguments after a list have no fixed position, so those are named by number.
std::string InputName(const Call& call, int i) {
  const auto& args = call.op->def.input_arg;
  return args.size() == call.inputs.size() ? fmt::format("'{}'", args[i].name)
                                           : fmt::format("input {}", i);
}

}  // namespace

Call* Value::From(std::string_view op) const {
  return producer && producer->Is(op) ? producer : nullptr;
}

std::optional<double> Value::AsNumber() const {
  const bool real = IsFloating(dtype) || dtype == DType::kInt32 || dtype == DType::kInt64;
  if (!real || !constant || constant.count() != 1) return std::nullopt;
  return constant.ToDouble();
}

bool Call::IsStatic() const {
  const auto known = [](const Value* value) { return value->shape.known(); };
  return !lacks_values && std::ranges::all_of(inputs, known) &&
         (op->Has(kAllocates) || std::ranges::all_of(outputs, known));
}

Shape Call::ShapeOfRank(int i, int rank) const {
  if (!shape(i).has_rank()) return Shape::OfRank(rank);
  if (shape(i).rank() != rank) {
    Fail(Code::kInvalidArgument, "expected {} to have rank {}, got the shape {}",
         InputName(*this, i), rank, shape(i));
  }
  return shape(i);
}

const Shape& Call::ShapeOfLeastRank(int i, int rank) const {
  if (shape(i).has_rank() && shape(i).rank() < rank) {
    Fail(Code::kInvalidArgument, "expected {} to have rank {} or more, got the shape {}",
         InputName(*this, i), rank, shape(i));
  }
  return shape(i);
}

const Tensor* Call::value(int i) const {
  Value& input = *inputs[i];
  if (input.constant) return &input.constant;
  if (input.actual) {
    input.consulted = true;
  } else {
    lacks_values = true;
  }
  return input.actual;
}

std::optional<Ints> Call::ValueAsInts(int i) const {
  const Tensor* tensor = value(i);
  return tensor ? std::optional(tensor->ToInts()) : std::nullopt;
}

std::optional<int64_t> Call::ValueAsInt(int i) const {
  const Tensor* tensor = value(i);
  return tensor ? std::optional(tensor->ToInt()) : std::nullopt;
}

Shape Call::ValueAsShape(int i) const {
  Require(shape(i).rank() <= 1, "expected a vector of dimensions, got the shape {}", shape(i));
  const std::optional<Ints> dims = ValueAsInts(i);
  if (!dims) return KnownDims(inputs[i]);
  if (!Shape(*dims).known())
    Fail(Code::kInvalidArgument, "the dimensions {} must not be negative", ListToString(*dims));
  return *dims;
}

const std::string& Call::String(std::string_view name) const {
  const AttrValue& value = Attr(name);
  if (!value.s) Fail(Code::kInternal, "the attribute '{}' is not a string", name);
  return *value.s;
}

void Call::InferShapes() {
  lacks_values = false;
  if (op->map) {
    out() = shape(0);
    for (int i = 1; i < arity(); ++i) out() = Broadcast(out(), shape(i));
  }
  const auto ranked = [](const Value* value) { return value->shape.has_rank(); };
  if (op->shape && (op->Has(kAnyRank) || std::ranges::all_of(inputs, ranked))) op->shape(*this);
  for (const Value* output : outputs) output->shape.count();  // Throws if it overflows.
}

void Call::Rethrow() const {
  Error error = Error::Current();
  if (origin) error.AtNode(origin->name(), origin->def.op);
  throw std::move(error);
}

Value* Block::NewValue(DType dtype, const Shape& shape) {
  const auto id = static_cast<int>(value_storage.size());
  return &value_storage.emplace_back(
      Value{.dtype = dtype, .shape = shape, .block = this, .id = id});
}

}  // namespace runnel
