#include "compile/rewriter.h"

#include <algorithm>

namespace runnel {
namespace {

bool IsUnneeded(const Call& call) {
  if (call.op->Has(kStateful) && !call.op->Has(kReadOnly)) return false;
  return std::ranges::all_of(call.outputs, [](const Value* output) { return output->uses == 0; });
}

template <class Visit>
void ForEachOperand(Call& call, const Visit& visit) {
  for (Value*& input : call.inputs) visit(input);
  if (call.guard) visit(call.guard);
}

// Kills the call, and then whatever only it needed.
void Kill(Call& call) {
  std::vector<Call*> pending = {&call};
  call.dead = true;
  while (!pending.empty()) {
    Call* dying = pending.back();
    pending.pop_back();
    ForEachOperand(*dying, [&](Value* operand) {
      operand = Rewriter::Current(operand);
      Call* producer = operand->producer;
      if (--operand->uses > 0 || producer == nullptr || producer->dead || !IsUnneeded(*producer))
        return;
      producer->dead = true;
      pending.push_back(producer);
    });
  }
}

// Writes to a tensor array that nothing else uses have no effect.
void KillUnreadArrays(Block& block) {
  std::vector<Call*> writes;
  std::unordered_map<const Value*, int64_t> counts;
  for (Call* call : block.calls) {
    if (call->dead || !call->Is("_WriteArray") || !call->inputs[0]->From("_NewArray")) continue;
    writes.push_back(call);
    ++counts[call->inputs[0]];
  }
  std::erase_if(writes,
                [&](Call* call) { return call->inputs[0]->uses != counts[call->inputs[0]]; });
  for (Call* call : writes) Kill(*call);
}

}  // namespace

Value* Rewriter::Current(Value* value) {
  while (value->replacement) value = value->replacement;
  return value;
}

void Rewriter::Replace(Value* old, Value* fresh) {
  if (old == fresh) return;
  old->replacement = fresh;
  fresh->uses += std::exchange(old->uses, 0);
  if (Call* producer = old->producer; producer && !producer->dead && IsUnneeded(*producer))
    Kill(*producer);
}

void Rewriter::Sweep(Compilation& compilation, Block& block, const Rule& rule) {
  Rewriter rewriter(compilation, block);
  for (Call* call : std::exchange(block.calls, {})) {
    if (call->dead) continue;
    ForEachOperand(*call, [](Value*& operand) { operand = Current(operand); });
    rewriter.guard = call->guard;
    rewriter.origin = call->origin;
    Lowered lowered;
    try {
      lowered = rule(rewriter, *call);
    } catch (...) {
      call->Rethrow();
    }
    if (!lowered.applies) {
      call->position = block.calls.size();
      block.calls.push_back(call);
      rewriter.NoteResources(*call);
      continue;
    }
    // All move before anything dies, since a replacement may be one of the call's own inputs.
    for (size_t i = 0; i < call->outputs.size(); ++i) {
      call->outputs[i]->replacement = lowered.values[i];
      lowered.values[i]->uses += std::exchange(call->outputs[i]->uses, 0);
    }
    if (!call->dead) Kill(*call);
  }
  for (Value*& result : block.results) result = Current(result);
  RemoveDeadCode(block);
}

void RemoveDeadCode(Block& block) {
  std::erase_if(block.calls, [](const Call* call) { return call->dead; });
  for (Value& value : block.value_storage) value.uses = 0;
  for (Value* result : block.results) ++result->uses;
  for (Call* call : block.calls) ForEachOperand(*call, [](Value* operand) { ++operand->uses; });
  for (auto call = block.calls.rbegin(); call != block.calls.rend(); ++call) {
    if (!(*call)->dead && IsUnneeded(**call)) Kill(**call);
  }
  KillUnreadArrays(block);
  std::erase_if(block.calls, [](const Call* call) { return call->dead; });
  for (Value& value : block.value_storage) {
    if (value.uses == 0) value.constant.Reset();
  }
}

}  // namespace runnel
