#include "compile/overlap.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "compile/rewriter.h"

namespace runnel {
namespace {

bool IsStart(const Call* call) { return call->Is("_StartCollective"); }
bool IsFinish(const Call* call) { return call->Is("_FinishCollective"); }

Values OperandsOf(const Call* call) {
  Values operands = call->inputs;
  if (call->guard) operands.push_back(call->guard);
  return operands;
}

// A start moves up to just after its operands, and so do the calls that serve only it.
void HoistStarts(Block& block) {
  std::unordered_set<const Call*> rising;
  for (auto call = block.calls.rbegin(); call != block.calls.rend(); ++call) {
    if (IsStart(*call)) rising.insert(*call);
    if (!rising.contains(*call)) continue;
    for (const Value* input : (*call)->inputs) {
      const Call* producer = input->producer;
      if (producer && input->uses == 1 && producer->outputs.size() == 1 &&
          !producer->op->Has(kStateful))
        rising.insert(producer);
    }
  }
  // A call that rises shares the position of the last that it must follow.
  size_t last_effect = 0;
  for (size_t position = 0; Call * call : block.calls) {
    call->position = ++position;
    if (rising.contains(call)) {
      call->position = IsStart(call) ? last_effect : 0;
      for (const Value* operand : OperandsOf(call)) {
        if (operand->producer)
          call->position = std::max(call->position, operand->producer->position);
      }
    }
    if (call->op->Has(kStateful) && !IsFinish(call)) last_effect = call->position;
  }
  std::ranges::stable_sort(block.calls, {}, &Call::position);
}

// A finish moves down to the next effect, and so do the calls that need its result.
void SinkFinishes(Block& block) {
  std::vector<Call*> sinking;
  std::unordered_set<const Call*> late;
  const auto settle = [&] {
    block.calls.insert(block.calls.end(), sinking.begin(), sinking.end());
    sinking.clear();
    late.clear();
  };
  for (Call* call : std::exchange(block.calls, {})) {
    const bool waits = std::ranges::any_of(
        OperandsOf(call), [&](const Value* operand) { return late.contains(operand->producer); });
    if (IsFinish(call) || (waits && !call->op->Has(kStateful))) {
      late.insert(sinking.emplace_back(call));
      continue;
    }
    if (IsStart(call) ? waits : call->op->Has(kStateful)) settle();
    block.calls.push_back(call);
  }
  settle();
}

}  // namespace

void OverlapCollectives(Block& block) {
  if (std::ranges::none_of(block.calls,
                           [](const Call* call) { return call->op->Has(kCollective); }))
    return;
  RemoveDeadCode(block);
  HoistStarts(block);
  SinkFinishes(block);
  for (size_t position = 0; Call * call : block.calls) call->position = position++;
}

}  // namespace runnel
