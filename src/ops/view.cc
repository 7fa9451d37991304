// The one op that all slices, transposes, broadcasts and reshapes become.
#include "ops/view.h"

#include <cstdlib>

#include "ops/family.h"

namespace runnel {
namespace {

// One view that reads what `outer` reads from the result of `inner`, if there is one: that is, if
// no axis of `outer` runs over the end of an axis of `inner`.
std::optional<StridedView> Compose(StridedView inner, StridedView outer) {
  CollapseAxes({&inner, 1}, 1);
  const StridedView dense = StridedView::Dense(inner.dims);
  Ints lowest(inner.rank());
  for (int j = 0; j < inner.rank(); ++j)
    lowest[j] = outer.offset / dense.strides[j] % inner.dims[j];
  Ints highest = lowest;
  outer.offset = OffsetOf(inner, inner.rank(), outer.offset);
  for (int axis = 0; axis < outer.rank(); ++axis) {
    int64_t& stride = outer.strides[axis];
    if (stride == 0 || outer.dims[axis] == 1) continue;
    int j = 0;
    while (dense.strides[j] > std::abs(stride)) ++j;
    if (stride % dense.strides[j] != 0) return std::nullopt;
    const int64_t step = stride / dense.strides[j];
    (step > 0 ? highest : lowest)[j] += step * (outer.dims[axis] - 1);
    if (lowest[j] < 0 || highest[j] >= inner.dims[j]) return std::nullopt;
    stride = step * inner.strides[j];
  }
  return outer;
}

Lowered SimplifyView(Builder& b, const Call& c) {
  const auto& view = c.Payload<StridedView>();
  Value* input = c.inputs[0];
  if (view.contiguous() && c.out() == input->shape) return input;
  if (const StridedView* inner = ViewOf(input); inner && view.count() > 0) {
    if (std::optional<StridedView> both = Compose(*inner, view))
      return b.View(input->producer->inputs[0], std::move(*both));
  }
  return {};
}

constexpr Op kOps[] = {
    {.signature = "_View(input: T) -> (output: T)",
     .summary = "The elements that the StridedView in its payload reads.",
     .shape = [](Call& c) { c.out() = c.Payload<StridedView>().dims; },
     .lower = SimplifyView,
     .view = [](const Call& c) { return c.Payload<StridedView>(); }},
};
const OpFamily kFamily(kOps);

}  // namespace

const StridedView* ViewOf(const Value* value) {
  const Call* call = value->From("_View");
  return call ? &call->Payload<StridedView>() : nullptr;
}

Value* ReshapeSource(const Value* value) {
  const StridedView* view = ViewOf(value);
  if (view == nullptr || !view->contiguous()) return nullptr;
  Value* source = value->producer->inputs[0];
  return source->shape.count() == view->count() ? source : nullptr;
}

}  // namespace runnel
