// A slice or transpose of a stack is taken from the stack's parts. The states of a recurrent
// network are then stacked batch first in one copy, or not at all if only the last is wanted.
#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/view.h"

namespace runnel {
namespace {

Lowered Split(Rewriter& b, const Call& call) {
  const Call* stack = call.Is("_View") && !ReshapeSource(call.outputs[0])
                          ? call.inputs[0]->From("ConcatV2")
                          : nullptr;
  if (stack == nullptr || !stack->IsStatic() || call.out().count() == 0) return {};
  const int parts = stack->arity() - 1;
  const int64_t size = stack->out().count() / parts;
  if (stack->out()[0] != parts || stack->shape(0)[0] != 1 ||
      NormalizeAxis(stack->constant(parts)->ToInt(), stack->out().rank()) != 0)
    return {};
  for (int i = 0; i < parts; ++i) {
    if (stack->shape(i).count() != size) return {};
  }

  // What is read of each part, and the axis, if any, that goes from part to part.
  StridedView view = call.Payload<StridedView>();
  const int64_t first = view.offset / size;
  view.offset %= size;
  int axis = 0;
  while (axis < view.rank() && (view.dims[axis] == 1 || std::abs(view.strides[axis]) != size))
    ++axis;
  const int64_t count = axis < view.rank() ? std::exchange(view.dims[axis], 1) : 1;
  if (!view.StaysWithin(size)) return {};
  if (count == 1) return b.View(stack->inputs[first], view);
  Values pieces;
  for (int64_t i = 0; i < count; ++i)
    pieces.push_back(b.View(stack->inputs[first + i * view.strides[axis] / size], view));
  return b.Concat(std::move(pieces), axis);
}

}  // namespace

void SplitStacks(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, Split);
}

}  // namespace runnel
