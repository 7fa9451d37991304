// The one op that all slices, transposes, broadcasts and reshapes become.
#include "ops/view.h"

#include "ops/family.h"

namespace runnel {
namespace {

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
