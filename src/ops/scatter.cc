// Ops that write slices at given positions of a tensor.
#include "kernels/strided_copy.h"
#include "ops/family.h"
#include "ops/indices.h"

namespace runnel {
namespace {

// Checks what can be known early. The kernel, which variables share, checks the rest.
void CheckUpdates(const Call& c, int first) {
  const Shape& positions = c.shape(first);
  const Shape& updates = c.shape(first + 1);
  Require(c.out().rank() != 0, "cannot scatter into a scalar");
  if (!positions.known() || positions.rank() == 1 || positions.count() == 0) return;
  const Shape slices = SlicesAt(positions, c.out());
  Require(slices.CompatibleWith(updates), "expected updates of the shape {}, got {}", slices,
          updates);
  Require(c.out().count() != 0 || updates.count() <= 0, "cannot scatter into the empty shape {}",
          c.out());
}

void UpdatedShape(Call& c) {
  SameShape(c);
  CheckUpdates(c, 1);
}

template <Combine kHow>
void RunUpdate(Context& x) {
  ScatterAtPositions(x, kHow, 1, TakeForUpdate(x));
}

Attrs Policy(const Call& c) { return {{"bad_indices_policy", c.String("bad_indices_policy")}}; }

Value* Gathered(Builder& b, const Call& c, Value* x, int positions = 1) {
  Value* at = c.inputs[positions];
  return b("GatherNd", {x, at->dtype == DType::kUint16 ? b.Cast(at, DType::kInt32) : at},
           Policy(c));
}

// All who tie for an extreme share its gradient equally.
Values ExtremeGradient(Builder& b, const Call& c, const Values& dy) {
  const auto wins = [&](Value* x, Value* y) { return b.Cast(b("Equal", {x, y}), x->dtype); };
  Value* old = wins(c.inputs[0], c.outputs[0]);
  Value* fresh = wins(c.inputs[2], Gathered(b, c, c.outputs[0]));
  Value* share = b("RealDiv", {dy[0], b("TensorScatterAdd", {old, c.inputs[1], fresh}, Policy(c))});
  return {b("Mul", {share, old}), nullptr, b("Mul", {Gathered(b, c, share), fresh})};
}

constexpr uint32_t kUpdateTraits = kAllocates | kAnyRank;

constexpr Op kOps[] = {
    {.signature = "ScatterNd(indices: Tindices, updates: T, shape: Tindices) -> (output: T) "
                  "{Tindices: indices|int16, bad_indices_policy: string = ''}",
     .summary = "Zeros, with slices added at the given positions.",
     .shape =
         [](Call& c) {
           c.ShapeOfRank(2, 1);
           c.out() = c.ValueAsShape(2);
           CheckUpdates(c, 0);
         },
     .run =
         [](Context& x) {
           FillWithZeros(x.out());
           ScatterAtPositions(x, Combine::kAdd, 0, x.out());
         },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {nullptr, Gathered(b, c, dy[0], 0), nullptr};
     },
     .traits = kAnyRank},
    {.signature = "TensorScatterUpdate(tensor: T, indices: Tindices, updates: T) -> (output: T) "
                  "{Tindices: indices|int16|uint16, bad_indices_policy: string = ''}",
     .summary = "A tensor with the slices at the given positions replaced; the last write wins.",
     .shape = UpdatedShape,
     .run = RunUpdate<Combine::kReplace>,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {
           b("TensorScatterUpdate", {dy[0], c.inputs[1], b("ZerosLike", {c.inputs[2]})}, Policy(c)),
           nullptr, Gathered(b, c, dy[0])};
     },
     .traits = kUpdateTraits},
    {.signature = "TensorScatterAdd(tensor: T, indices: Tindices, updates: T) -> (output: T) "
                  "{Tindices: indices, bad_indices_policy: string = ''}",
     .summary = "A tensor with slices added at the given positions.",
     .shape = UpdatedShape,
     .run = RunUpdate<Combine::kAdd>,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {dy[0], nullptr, Gathered(b, c, dy[0])};
     },
     .traits = kUpdateTraits},
    {.signature = "TensorScatterSub(tensor: T, indices: Tindices, updates: T) -> (output: T) "
                  "{Tindices: indices, bad_indices_policy: string = ''}",
     .summary = "A tensor with slices subtracted at the given positions.",
     .shape = UpdatedShape,
     .run = RunUpdate<Combine::kSub>,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {dy[0], nullptr, b("Neg", {Gathered(b, c, dy[0])})};
     },
     .traits = kUpdateTraits},
    {.signature = "TensorScatterMax(tensor: T, indices: Tindices, updates: T) -> (output: T) "
                  "{Tindices: indices, bad_indices_policy: string = ''}",
     .summary = "A tensor raised to at least the given slices at the given positions.",
     .shape = UpdatedShape,
     .run = RunUpdate<Combine::kMax>,
     .gradient = ExtremeGradient,
     .traits = kUpdateTraits},
    {.signature = "TensorScatterMin(tensor: T, indices: Tindices, updates: T) -> (output: T) "
                  "{Tindices: indices, bad_indices_policy: string = ''}",
     .summary = "A tensor lowered to at most the given slices at the given positions.",
     .shape = UpdatedShape,
     .run = RunUpdate<Combine::kMin>,
     .gradient = ExtremeGradient,
     .traits = kUpdateTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
