// Stacks of tensors as resources: where TensorFlow 1's loops keep values for their gradients.
#include "ops/family.h"
#include "ops/sequence.h"

namespace runnel {
namespace {

// One run owns it, so it needs no lock.
struct TensorStack : Sequence {
  using Sequence::Sequence;
};

TensorStack& StackOf(const Context& x) { return x.in(0).object<TensorStack>("stack"); }

void RunNew(Context& x) {
  const auto stack = std::make_shared<TensorStack>(x.call().Type("elem_type"), Shape::Unknown(), 0);
  stack->capacity = x.in(0).ToInt();
  x.out() = Tensor::OfObject(DType::kResource, stack);
}

constexpr uint32_t kTraits = kStateful | kAllocates | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "StackV2(max_size: int32) -> (handle: resource) {elem_type: type, stack_name: "
                  "string = ''}",
     .summary = "A new stack of tensors, which may grow to `max_size` unless that is negative.",
     .shape = ScalarShapes,
     .run = RunNew,
     .traits = kTraits | kReadOnly},
    {.signature =
         "StackPushV2(handle: resource, elem: T) -> (output: T) {swap_memory: bool = false}",
     .summary = "Puts a tensor on a stack, and hands it on.",
     .shape = [](Call& c) { c.out() = c.shape(1); },
     .run = [](Context& x) { StackOf(x).Push(x.out() = x.in(1).Retained()); },
     .traits = kTraits | kKeepsInputs},
    {.signature = "StackPopV2(handle: resource) -> (elem: elem_type) {elem_type: type}",
     .summary = "Takes the last tensor off a stack.",
     .run = [](Context& x) { x.out() = StackOf(x).Pop(x.call().out_dtype(), Shape::Unknown()); },
     .traits = kTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
