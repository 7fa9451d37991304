#pragma once

#include "compile/block_builder.h"

namespace runnel {

// One sweep of a pass over a block, in order. Every value's `uses` is kept exact throughout.
class Rewriter : public BlockBuilder {
 public:
  // Sees each call with its inputs up to date. Whatever it emits takes the call's place, guard and
  // origin.
  using Rule = std::function<Lowered(Rewriter&, Call&)>;

  static void Sweep(Compilation& compilation, Block& block, const Rule& rule);

  // Makes the later uses of `old` use `fresh`. Calls that nothing needs any more die.
  void Replace(Value* old, Value* fresh);

  // Whether `a` is computed after `b`.
  static bool IsLater(const Value* a, const Value* b) {
    return a->producer && (!b->producer || a->producer->position > b->producer->position);
  }

  // The latest replacement of a value, or itself.
  static Value* Current(Value* value);

 private:
  using BlockBuilder::BlockBuilder;
};

// Drops the calls whose results are unused and that have no effect, frees unused constants, and
// counts every value's uses.
void RemoveDeadCode(Block& block);

// Whether an operand of this shape is one number, or one for each of `columns` on the last axis.
inline bool IsPerColumn(const Shape& shape, int64_t columns) {
  return shape.count() == 1 || (columns > 1 && shape.count() == columns && shape.back() == columns);
}

// Such an operand, as a vector.
inline Value* AsColumns(Builder& b, Value* operand, int64_t columns) {
  return b("BroadcastTo", {b.Reshape(operand, {operand->shape.count()}), b.Vector({columns})});
}

// Whether `value` comes from a call under `guard`, and has exactly one use.
inline bool IsExclusive(const Value* value, const Value* guard) {
  return value->producer && value->uses == 1 && value->producer->guard == guard;
}

}  // namespace runnel
