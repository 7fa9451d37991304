// f(reshape(x), y) becomes reshape(f(x, y')), for element-wise f. A reshape costs nothing, but
// would stand between calls that can be fused.
#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/view.h"

namespace runnel {
namespace {

// The shape in which `operand` broadcasts to `to` as it did to `from`, if there is one. Each run of
// axes that it has, or lacks, in `from` must be whole axes of `to`.
std::optional<Shape> Restate(const Shape& operand, const Shape& from, const Shape& to) {
  StridedView runs = StridedView::Dense(operand).BroadcastTo(from);
  CollapseAxes({&runs, 1}, 1);
  Shape restated;
  int run = 0;
  int64_t left = runs.dims[0];
  for (const int64_t dim : to) {
    if (left == 1 && dim > 1) left = runs.dims[++run];
    if (left % dim != 0) return std::nullopt;
    left /= dim;
    restated.Append(runs.strides[run] == 0 ? 1 : dim);
  }
  return restated;
}

bool CanFuse(const Value* value) {
  return value->producer && (value->producer->op->map || value->producer->op->Has(kTakesEpilogue));
}

Lowered Sink(Rewriter& b, const Call& call) {
  if (!call.op->map || !call.IsStatic()) return {};
  // The latest candidate is the one most likely to be fused with.
  const Value* source = nullptr;
  for (Value* input : call.inputs) {
    const Value* candidate = SkipReshape(input);
    if (!CanFuse(candidate) || candidate->shape.count() != call.out().count()) continue;
    if (source == nullptr || Rewriter::IsLater(candidate, source)) source = candidate;
  }
  if (source == nullptr || source->shape == call.out()) return {};
  std::vector<Shape> shapes;
  for (const Value* input : call.inputs) {
    const std::optional<Shape> restated = Restate(input->shape, call.out(), source->shape);
    if (!restated) return {};
    shapes.push_back(*restated);
  }
  Values inputs;
  for (int i = 0; i < call.arity(); ++i) inputs.push_back(b.Reshape(call.inputs[i], shapes[i]));
  const DType dtype = call.out_dtype();
  return b.Reshape(b.Emit(*call.op, inputs, call.attrs, {}, {&dtype, 1})[0], call.out());
}

}  // namespace

void SinkReshapes(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, Sink);
}

}  // namespace runnel
