#pragma once

#include <any>
#include <span>
#include <string_view>

#include "core/variable.h"
#include "graph/call.h"

namespace runnel {

// What lowerings, gradients and passes write calls with. A call may come back folded, lowered or
// merged with an earlier one.
class Builder {
 public:
  virtual ~Builder() = default;

  // Type attributes that follow from the inputs can be left out.
  virtual Values Emit(std::string_view op, Values inputs, Attrs attrs = {},
                      std::any payload = {}) = 0;
  virtual Value* Constant(const Tensor& tensor) = 0;
  virtual Value* Constant(const TensorProto& proto) = 0;

  // What the plan may take for granted of a variable: its value, its shape or nothing. The plan is
  // dropped when that stops being true.
  struct Knowledge {
    Tensor value;
    Shape shape = Shape::Unknown();
  };
  virtual Knowledge Assume(Variable& variable) = 0;

  // The calls so far that took this resource handle, in order. For a constant handle, only those
  // since the last call that might have written to it by another way.
  virtual std::span<Call* const> History(const Value* handle) const = 0;

  // For an op of one output.
  Value* operator()(std::string_view op, Values inputs, Attrs attrs = {}) {
    return Emit(op, std::move(inputs), std::move(attrs))[0];
  }
  Value* Scalar(const Value* like, double number) {
    return Constant(Tensor::Scalar(like->dtype, number));
  }
  Value* Int32(int64_t number) {
    return Constant(Tensor::Scalar(DType::kInt32, static_cast<double>(number)));
  }
  Value* Vector(const Ints& values) { return Constant(Tensor::OfInts(values)); }
  Value* Cast(Value* x, DType dtype) { return (*this)("Cast", {x}, {{"DstT", dtype}}); }
  Value* Reshape(Value* x, const Shape& shape) {
    return (*this)("Reshape", {x, Vector(shape.ToInts())});
  }
  Value* Transpose(Value* x, const Ints& order) { return (*this)("Transpose", {x, Vector(order)}); }
  Value* Concat(Values parts, int axis) {
    parts.push_back(Int32(axis));
    return (*this)("ConcatV2", std::move(parts));
  }
  // Elements of `x`, whose shape must be known.
  Value* View(Value* x, StridedView view) { return Emit("_View", {x}, {}, std::move(view))[0]; }
  Value* Narrow(Value* x, int axis, int64_t start, int64_t length) {
    StridedView view = StridedView::Dense(x->shape);
    view.Narrow(axis, start, length);
    return View(x, std::move(view));
  }
};

}  // namespace runnel
