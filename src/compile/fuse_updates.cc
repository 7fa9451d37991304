// The element-wise work that ends in a write to a variable is done in that variable's memory, in
// one pass. An optimizer's step is made of such updates.
#include <algorithm>

#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/chain_update.h"

namespace runnel {
namespace {

constexpr size_t kMostCalls = 24;

// `last` and the element-wise calls of its shape that serve only it, in order.
std::vector<const Call*> TreeOf(const Call& last) {
  std::vector<const Call*> calls = {&last};
  for (size_t i = 0; i < calls.size(); ++i) {
    for (const Value* input : calls[i]->inputs) {
      const Call* producer = input->producer;
      if (!producer || !producer->op->map || producer->guard != last.guard ||
          input->shape != last.out())
        continue;
      int64_t inside = 0;
      for (const Call* call : calls) inside += std::ranges::count(call->inputs, input);
      if (inside == input->uses && calls.size() < kMostCalls &&
          std::ranges::count(calls, producer) == 0)
        calls.push_back(producer);
    }
  }
  std::ranges::sort(calls, {}, &Call::position);
  return calls;
}

Lowered Fuse(Rewriter& b, const Call& call) {
  const bool adds = call.Is("_Update");
  if (!adds && !call.Is("AssignVariableOp")) return {};
  Value* handle = call.inputs[adds ? 1 : 0];
  Value* value = call.inputs[adds ? 0 : 1];
  if (!handle->constant || !IsFloating(value->dtype) || !value->shape.known() ||
      !IsExclusive(value, call.guard) || !value->producer->op->map)
    return {};

  // The reads since the last write all saw what the variable still holds.
  Values current;
  const std::span<Call* const> history = b.History(handle);
  for (auto earlier = history.rbegin(); earlier != history.rend() && (*earlier)->op->Has(kReadOnly);
       ++earlier) {
    if ((*earlier)->Is("_Read") && (*earlier)->out() == value->shape)
      current.push_back((*earlier)->outputs[0]);
  }
  std::vector<const Call*> calls = TreeOf(*value->producer);
  if (!std::ranges::all_of(calls, [](const Call* member) { return HasLoop(*member); })) return {};
  Value variable = {.dtype = value->dtype, .shape = value->shape};
  Value updated = variable;
  Call combine;
  if (adds) {
    combine = {
        .op = FindOp(call.String("op")), .inputs = {&variable, value}, .outputs = {&updated}};
    calls.push_back(&combine);
    current.push_back(&variable);
  }
  Values operands;
  ChainUpdate update = {
      MapChain(calls, calls.back()->outputs, true, operands), {}, value->dtype, value->shape};
  Values inputs = {handle};
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool is_variable = !update.chain.views[i] && std::ranges::count(current, operands[i]) > 0;
    update.is_variable.push_back(is_variable);
    if (!is_variable) inputs.push_back(operands[i]);
  }
  // An assignment that does not read the variable may be its first.
  if (std::ranges::count(update.is_variable, true) == 0) return {};
  return b.Emit("_UpdateByChain", inputs, {}, std::move(update));
}

}  // namespace

void FuseUpdates(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, Fuse);
}

}  // namespace runnel
