#include "graph/known_dims.h"

namespace runnel {
namespace {

// Shape arithmetic is shallow. This keeps a long chain from making the compiler quadratic.
constexpr int kMostSteps = 16;

// Follows one element back to where it came from.
int64_t KnownElement(const Value* value, int64_t index, int steps) {
  if (value->dtype != DType::kInt32 && value->dtype != DType::kInt64) return kUnknownDim;
  if (const Tensor& tensor = value->constant; tensor && index < tensor.count())
    return std::max(tensor.View({}, index).ToInt(), kUnknownDim);
  if (value->captured) return KnownElement(value->captured, index, steps);
  const Call* c = value->producer;
  if (c == nullptr || steps == 0) return kUnknownDim;
  const auto from = [&](int input, int64_t i) {
    return KnownElement(c->inputs[input], i, steps - 1);
  };
  int64_t element = kUnknownDim;
  if (c->Is("Shape") || c->Is("ShapeN")) {
    const Shape& shape =
        c->shape(static_cast<int>(std::ranges::find(c->outputs, value) - c->outputs.begin()));
    if (index < shape.rank()) element = shape[index];
  } else if (c->Is("Cast") || c->Is("Identity")) {
    element = from(0, index);
  } else if ((c->Is("ConcatV2") || c->Is("Pack")) && value->shape.rank() == 1) {
    for (int i = 0; i < c->arity() && c->shape(i).known(); index -= c->shape(i++).count()) {
      if (index < c->shape(i).count()) return from(i, index);
    }
  } else if (c->op->view && c->IsStatic()) {
    // The rule is applied anew, since a graph may merely have declared the output's shape.
    Value output = {.dtype = value->dtype};
    Call checked = *c;
    checked.outputs = {&output};
    checked.InferShapes();
    if (!checked.IsStatic() || index >= output.shape.count()) return kUnknownDim;
    const StridedView view = c->op->view(checked);
    element = from(0, OffsetOf(view, view.rank(), index));
  }
  return value->dtype == DType::kInt32 && element > INT32_MAX ? kUnknownDim : element;
}

}  // namespace

Shape KnownDims(const Value* vector) {
  Shape dims = Shape::OfRank(vector->shape.count());
  for (int i = 0; i < dims.rank(); ++i) dims[i] = KnownElement(vector, i, kMostSteps);
  return dims;
}

}  // namespace runnel
