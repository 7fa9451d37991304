#pragma once

#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "compile/block_builder.h"

namespace runnel {

// The condition under which something runs: its parent holds, and `predicate` equals `sense`. A
// null Guard always holds. Branches are not separate plans: their calls stand in line, each with
// its guard, so constants and shapes flow into them as anywhere else.
struct Guard {
  const Guard* parent;
  Value* predicate;
  bool sense;
  Value* holds;  // A bool that is always computed.
};

// What a port stands for while a graph is compiled.
struct Binding {
  Value* value = nullptr;  // Null if it is certainly dead.
  const Guard* guard = nullptr;
  // If not kInvalid, `value` is the handle of a reference variable of this dtype, read only when
  // used.
  DType refers_to = DType::kInvalid;
};
using Bindings = std::vector<Binding>;

// A block under construction, with its guards.
class GuardedBlock {
 public:
  // `base` is what holds whenever the block runs.
  GuardedBlock(Compilation& compilation, const Guard* base)
      : compilation_(compilation), base_(base), builder_(compilation, *block_) {}

  Compilation& compilation() const { return compilation_; }
  const std::shared_ptr<Block>& block() const { return block_; }

  // The builder, set to emit calls that run under `guard`.
  BlockBuilder& Under(const Guard* guard);
  BlockBuilder& builder() { return builder_; }

  const Guard* Branch(const Guard* parent, Value* predicate, bool sense);
  const Guard* Both(const Guard* a, const Guard* b);

  // The value, with a reference read now.
  Value* Read(const Binding& binding, const Guard* guard);
  // Whichever of `choices` is alive, and its position. Both are dead if none can be.
  std::pair<Binding, Binding> Merge(std::span<const Binding> choices);
  // The value, which must be alive whenever `guard` holds. `what` names it in the error.
  Value* ReadAlive(const Binding& binding, const Guard* guard, const std::string& what);

  // A bool that is always computed.
  Value* IsAlive(const Binding& binding);

  // Makes the run fail here if `guard` holds. If it always does, throws now.
  void FailUnder(const Guard* guard, const Error& error);
  bool in_loop = false;

 private:
  Value* Holds(const Guard* guard);
  const Guard* Either(std::vector<const Guard*> guards);

  Compilation& compilation_;
  const Guard* base_;
  std::shared_ptr<Block> block_ = std::make_shared<Block>();
  BlockBuilder builder_;
  std::map<std::tuple<const Guard*, Value*, bool>, Guard> guards_;
};

}  // namespace runnel
