// A long sum of shallow products becomes one deep product. The gradient of a recurrent network's
// weights is such a sum, with a term for each turn.
#include <unordered_map>
#include <unordered_set>

#include "compile/passes.h"
#include "compile/rewriter.h"

namespace runnel {
namespace {

constexpr size_t kLeastTerms = 4;
// From this depth on, a product's arithmetic hides reading and writing the sum.
constexpr int64_t kDeep = 32;
// Terms are stacked until they are this deep, which bounds the memory that their operands hold.
constexpr int64_t kStackDepth = 1024;

bool IsPlainSum(const Call* call) {
  return call && call->Is("AddV2") && call->IsStatic() && call->out().rank() == 2 &&
         call->shape(0) == call->out() && call->shape(1) == call->out();
}

bool IsTerm(const Call* call) {
  return call->Is("_MatMul") && call->Bool("transpose_a") && !call->Bool("transpose_b") &&
         !call->payload.has_value() && call->IsStatic() && call->shape(0)[0] < kDeep;
}

// The sums whose terms are left for a later one to stack.
std::unordered_set<const Call*> FindPartialSums(const Block& block) {
  std::unordered_set<const Call*> partial;
  std::unordered_map<const Call*, int64_t> depths;
  for (const Call* call : block.calls) {
    if (!IsPlainSum(call)) continue;
    int64_t depth = 0;
    for (const Value* input : call->inputs) {
      if (!IsExclusive(input, call->guard)) continue;
      const Call* source = input->producer;
      if (IsTerm(source)) depth += source->shape(0)[0];
      if (const auto found = depths.find(source); found != depths.end()) {
        depth += found->second;
        partial.insert(source);
      }
    }
    if (depth > 0 && depth < kStackDepth) depths[call] = depth;
  }
  return partial;
}

Lowered Stack(Rewriter& b, const Call& sum, const std::unordered_set<const Call*>& partial) {
  Values lefts, rights, others;
  for (Values pending = sum.inputs; !pending.empty();) {
    Value* value = pending.back();
    pending.pop_back();
    const Call* source = IsExclusive(value, sum.guard) ? value->producer : nullptr;
    if (partial.contains(source)) {
      pending.insert(pending.end(), source->inputs.begin(), source->inputs.end());
    } else if (source && IsTerm(source)) {
      lefts.push_back(source->inputs[0]);
      rights.push_back(source->inputs[1]);
      b.origin = source->origin;
    } else {
      others.push_back(value);
    }
  }
  if (lefts.size() < kLeastTerms) return {};
  Value* total = b("_MatMul", {b.Concat(lefts, 0), b.Concat(rights, 0)}, {{"transpose_a", true}});
  for (Value* other : others) total = b("AddV2", {total, other});
  return total;
}

}  // namespace

void StackProducts(Compilation& compilation, Block& block) {
  const std::unordered_set<const Call*> partial = FindPartialSums(block);
  if (partial.empty()) return;
  Rewriter::Sweep(compilation, block, [&](Rewriter& b, const Call& call) {
    return IsPlainSum(&call) && !partial.contains(&call) ? Stack(b, call, partial) : Lowered();
  });
}

}  // namespace runnel
