#include "compile/guarded_block.h"

#include <algorithm>

namespace runnel {
namespace {

bool Implies(const Guard* guard, const Guard* other) {
  while (guard != nullptr && guard != other) guard = guard->parent;
  return guard == other;
}

bool AreOpposite(const Guard* a, const Guard* b) {
  return a && b && a->parent == b->parent && a->predicate == b->predicate && a->sense != b->sense;
}

}  // namespace

BlockBuilder& GuardedBlock::Under(const Guard* guard) {
  builder_.guard = Implies(base_, guard) ? nullptr : guard->holds;
  return builder_;
}

Value* GuardedBlock::Holds(const Guard* guard) {
  return Implies(base_, guard) ? builder_.Constant(Tensor::Scalar(DType::kBool, 1)) : guard->holds;
}

const Guard* GuardedBlock::Branch(const Guard* parent, Value* predicate, bool sense) {
  const auto [entry, fresh] =
      guards_.try_emplace({parent, predicate, sense}, Guard{parent, predicate, sense, nullptr});
  if (fresh) {
    entry->second.holds = Under(nullptr)(
        "_Guard",
        {Holds(parent), predicate, builder_.Constant(Tensor::Scalar(DType::kBool, sense))});
  }
  return &entry->second;
}

const Guard* GuardedBlock::Both(const Guard* a, const Guard* b) {
  if (Implies(a, b)) return a;
  return Implies(b, a) ? b : Branch(a, b->holds, true);
}

const Guard* GuardedBlock::Either(std::vector<const Guard*> guards) {
  // The two sides of a branch together are its parent. Later guards are the more deeply nested.
  while (guards.size() > 1 && AreOpposite(guards.end()[-1], guards.end()[-2])) {
    guards.pop_back();
    guards.back() = guards.back()->parent;
  }
  for (const Guard* weakest : guards) {
    if (std::ranges::all_of(guards, [&](const Guard* guard) { return Implies(guard, weakest); }))
      return weakest;
  }
  Value* any = Holds(guards[0]);
  for (size_t i = 1; i < guards.size(); ++i)
    any = Under(nullptr)("LogicalOr", {any, Holds(guards[i])});
  return Branch(base_, any, true);
}

Value* GuardedBlock::Read(const Binding& binding, const Guard* guard) {
  if (binding.refers_to == DType::kInvalid) return binding.value;
  return Under(guard)("ReadVariableOp", {binding.value}, {{"dtype", binding.refers_to}});
}

std::pair<Binding, Binding> GuardedBlock::Merge(std::span<const Binding> choices) {
  Ints positions;
  Values inputs;
  std::vector<const Guard*> guards;
  for (int64_t i = 0; i < std::ssize(choices); ++i) {
    if (choices[i].value == nullptr) continue;
    positions.push_back(i);
    inputs.push_back(Read(choices[i], choices[i].guard));
    guards.push_back(choices[i].guard);
  }
  if (inputs.empty()) return {};
  if (inputs.size() == 1)
    return {{inputs[0], guards[0]}, {builder_.Int32(positions[0]), guards[0]}};
  const Guard* either = Either(guards);
  const bool all_same = std::ranges::count(inputs, inputs[0]) == std::ssize(inputs);
  for (const Guard* guard : guards) inputs.push_back(Holds(guard));
  const Values chosen = Under(either).Emit("_Choose", inputs);
  Value* position =
      builder_("Gather", {builder_.Constant(Tensor::OfInts(positions, DType::kInt32)), chosen[1]});
  return {{all_same ? inputs[0] : chosen[0], either}, {position, either}};
}

Value* GuardedBlock::ReadAlive(const Binding& binding, const Guard* guard,
                               const std::string& what) {
  if (binding.value == nullptr || !Implies(guard, binding.guard)) {
    const Error error(Code::kInvalidArgument,
                      fmt::format("{} has no value: it is on a branch that was not taken", what));
    FailUnder(binding.value ? Branch(guard, binding.guard->holds, false) : guard, error);
  }
  return binding.value ? Read(binding, guard) : nullptr;
}

Value* GuardedBlock::IsAlive(const Binding& binding) {
  return binding.value ? Holds(binding.guard) : builder_.Constant(Tensor(false));
}

void GuardedBlock::FailUnder(const Guard* guard, const Error& error) {
  if (guard == nullptr && !in_loop) throw Error(error);
  Under(guard).Emit("_Fail", {}, {}, error);
}

}  // namespace runnel
