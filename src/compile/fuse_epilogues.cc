// Scales, biases, residual additions and clamps that follow a product are applied in its registers.
// Any run of them, as batch normalization gives, becomes one scale and one bias.
#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/fused_epilogue.h"

namespace runnel {
namespace {

// A product's epilogue, with its operands as values.
class Draft {
 public:
  explicit Draft(const Call& product) : product_(product), fused_(FusedEpilogue::Of(product)) {
    const auto operand = [&](int i) { return i < 0 ? nullptr : product.inputs[i]; };
    scale_ = operand(fused_.scale);
    bias_ = operand(fused_.bias);
    residual_ = operand(fused_.residual);
  }

  // Tries to take in `result = op(result, other)`.
  bool Absorb(Builder& b, const Call& op, Value* other) {
    const Shape& out = product_.out();
    if (fused_.chain || other->shape.rank() > out.rank()) return false;
    const std::optional<double> number = other->AsNumber();
    if (op.Is("Maximum") && number && *number <= fused_.high) {
      fused_.low = std::max(fused_.low, *number);
      return true;
    }
    if (op.Is("Minimum") && number && *number >= fused_.low) {
      fused_.high = std::min(fused_.high, *number);
      return true;
    }
    if (fused_.clamps()) return false;
    const int64_t count = other->shape.count();
    const bool per_column = out.back() > 0 && IsPerColumn(other->shape, out.back());
    // With one row, anything has the shape of a bias; but only what is known early is worth
    // combining.
    const bool early = other->constant || count < out.count() || !out.known();
    if (per_column && early && (op.Is("AddV2") || op.Is("Sub"))) {
      bias_ = b(op.op->name(), {bias_ ? bias_ : b.Scalar(other, 0), Columns(b, other)});
      return true;
    }
    if (per_column && early && op.Is("Mul") && !residual_) {
      scale_ = b("Mul", {scale_ ? scale_ : b.Scalar(other, 1), Columns(b, other)});
      if (bias_) bias_ = b("Mul", {bias_, Columns(b, other)});
      return true;
    }
    if (op.Is("AddV2") && !residual_ && out.known() && count == out.count() && op.out() == out) {
      residual_ = other;
      return true;
    }
    return false;
  }

  Values Emit(Rewriter& b) {
    Values inputs(product_.inputs.begin(),
                  product_.inputs.begin() + std::ssize(product_.op->def.input_arg));
    const auto append = [&](Value* operand) {
      if (operand) inputs.push_back(operand);
      return operand ? static_cast<int>(inputs.size() - 1) : -1;
    };
    fused_.scale = append(scale_);
    fused_.bias = append(bias_);
    fused_.residual = append(residual_);
    b.origin = product_.origin;
    return b.Emit(product_.op->name(), inputs, product_.attrs, fused_);
  }

 private:
  Value* Columns(Builder& b, Value* operand) const {
    return AsColumns(b, operand, product_.out().back());
  }

  const Call& product_;
  FusedEpilogue fused_;
  Value *scale_, *bias_, *residual_;
};

Lowered Fuse(Rewriter& b, const Call& call) {
  if (!call.op->map || call.arity() != 2) return {};
  const bool second_first = !call.Is("Sub") && Rewriter::IsLater(call.inputs[1], call.inputs[0]);
  for (const bool side : {second_first, !second_first}) {
    const Value* result = call.inputs[side];
    Value* other = call.inputs[!side];
    if (!IsExclusive(result, call.guard) || !result->producer->op->Has(kTakesEpilogue) ||
        (side && call.Is("Sub")))
      continue;
    if (!result->shape.has_rank() || !other->shape.known()) continue;
    if (Draft draft(*result->producer); draft.Absorb(b, call, other)) return draft.Emit(b);
  }
  return {};
}

}  // namespace

void FuseEpilogues(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, Fuse);
}

}  // namespace runnel
