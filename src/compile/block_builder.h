#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compile/assumptions.h"
#include "compile/homes.h"
#include "graph/builder.h"

namespace runnel {

// What the blocks of one plan share while it is compiled.
struct Compilation {
  Environment& environment;
  Assumptions assumptions = {};
  std::unordered_map<const TensorProto*, Tensor> stored_tensors = {};
  int64_t calls = 0;  // All that were asked for, lowered and folded ones too.
  int64_t folded_bytes = 0;
  std::optional<Homes> homes = {};  // Only in a cluster.
  int device = 0;                   // Of the calls that follow.
  bool scheduling = false;          // The block is the expansion of one step.
  bool inferring = false;  // The block will never run: only its shapes and small constants matter.
};

// Appends calls to a block. On the way it infers shapes, lowers, folds constants and merges
// duplicates, so the compiler is a partial evaluator that leaves only the work that depends on the
// feeds.
class BlockBuilder : public Builder {
 public:
  BlockBuilder(Compilation& compilation, Block& block) : compilation_(compilation), block_(block) {}

  // These apply to the calls that follow.
  Value* guard = nullptr;
  const Node* origin = nullptr;

  Values Emit(std::string_view op, Values inputs, Attrs attrs = {}, std::any payload = {}) override;
  Values Emit(const OpType& op, Values inputs, Attrs attrs, std::any payload,
              std::span<const DType> output_types);
  Value* Constant(const Tensor& tensor) override;
  Value* Constant(const TensorProto& proto) override;
  Knowledge Assume(Variable& variable) override {
    return compilation_.assumptions.Assume(variable);
  }
  std::span<Call* const> History(const Value* handle) const override;

  const Block& block() const { return block_; }
  Value* Parameter(DType dtype, const Shape& shape);
  // The value as this block knows it. One from an enclosing block becomes a constant or a
  // parameter.
  Value* Import(Value* value);
  // The values behind the parameters that Import() added, in order.
  const Values& captures() const { return captures_; }

 protected:
  // Enters a call that has joined the block into the histories and the assumptions.
  void NoteResources(Call& call);

 private:
  struct CallHash {
    size_t operator()(const Call* call) const;
  };
  struct SameCall {
    bool operator()(const Call* a, const Call* b) const;
  };

  Values EmitHere(const OpType& op, Values inputs, Attrs attrs, std::any payload,
                  std::span<const DType> output_types);
  Lowered Simplify(const Call& call);
  Lowered Widen(const Call& call);
  Lowered FoldIfSmall(const Call& call);
  Lowered Specialize(const Call& call);
  Lowered Fold(const Call& call);

  Compilation& compilation_;
  Block& block_;
  std::unordered_set<const Call*, CallHash, SameCall> pure_calls_;
  std::unordered_multimap<size_t, Value*> constants_;
  std::unordered_map<const Value*, Value*> imported_;
  // Indexed by whether the handle is a constant.
  std::unordered_map<const Value*, std::vector<Call*>> histories_[2];
  Values captures_;
};

}  // namespace runnel
