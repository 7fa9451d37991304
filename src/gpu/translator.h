#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "gpu/segment.h"

namespace runnel::gpu {

// Writes calls as the operations of a segment. A view or a read of a variable costs nothing until
// an operation cannot read it where it lies.
class Translator {
 public:
  explicit Translator(std::shared_ptr<Device> device) : segment_{std::move(device)} {}

  // `value` is the segment's input at `position`.
  void Import(const Value* value, int position, bool on_gpu);
  // `is_needed` says whether a value is used after this call.
  void Translate(const Call& call, FunctionRef<bool(const Value*)> is_needed);
  void Export(const Value* value, int position, bool on_gpu);
  Segment Finish() && { return std::move(segment_); }

  // For the forms of ops.
  Operand Read(const Value* value);
  // What `view` reads of the value, if that were dense.
  Operand Read(const Value* value, const StridedView& view);
  Operand ReadDense(const Value* value, const Shape& shape);
  Operand ReadDense(const Value* value) { return ReadDense(value, value->shape); }
  Operand Dense(const Operand& operand);
  Operand Constant(const Tensor& tensor);
  // Room for a result, in its own shape or another of the same size.
  Operand Define(const Value* value, const Shape& shape);
  Operand Define(const Value* value) { return Define(value, value->shape); }
  void Alias(const Value* value, Operand operand) {
    operands_.insert_or_assign(value, std::move(operand));
  }
  Operand VariableOf(const Value* handle, DType dtype, const Shape& shape);
  // `fault` is the message if the operation may be a Fault.
  void Add(Operation operation, std::string fault = {});
  // Adds a kMap whose output is a variable.
  void Overwrite(Operation operation);

 private:
  Operand NewArray(DType dtype, const Shape& shape, Array::Place place, int position);

  Segment segment_;
  std::unordered_map<const Value*, Operand> operands_;
  std::map<const Object*, Operand> variables_;
  std::map<int, std::vector<const Value*>> readers_;  // By a variable's array: the values in it.
  const Node* origin_ = nullptr;
  FunctionRef<bool(const Value*)> is_needed_;
};

}  // namespace runnel::gpu
