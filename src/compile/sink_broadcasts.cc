// f(broadcast(x)) becomes broadcast(f(x)), for element-wise f. Gradients of sums and means are full
// of these, and a chain reads a broadcast in place.
#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/view.h"

namespace runnel {
namespace {

// The view with one index on each axis along which it repeats.
StridedView WithoutRepeats(StridedView view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] == 0) view.dims[axis] = 1;
  }
  return view;
}

Lowered Sink(Rewriter& b, const Call& call) {
  if (!call.op->map || !call.IsStatic()) return {};
  Shape needed;
  for (const Value* input : call.inputs) {
    const StridedView* view = ViewOf(input);
    needed = Broadcast(needed, view ? Shape(WithoutRepeats(*view).dims) : input->shape);
  }
  if (needed.count() == call.out().count()) return {};
  Values inputs = call.inputs;
  for (Value*& input : inputs) {
    if (const StridedView* view = ViewOf(input))
      input = b.View(input->producer->inputs[0], WithoutRepeats(*view));
  }
  const DType dtype = call.out_dtype();
  return b("BroadcastTo", {b.Emit(*call.op, inputs, call.attrs, {}, {&dtype, 1})[0],
                           b.Vector(call.out().ToInts())});
}

}  // namespace

void SinkBroadcasts(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, Sink);
}

}  // namespace runnel
