// An average commutes with a pointwise convolution that is linear. So a pool that follows one goes
// before it, and leaves it fewer pixels.
#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/fused_epilogue.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

bool MapsEachPixelLinearly(const Call& conv) {
  const FusedEpilogue& fused = FusedEpilogue::Of(conv);
  const Sliding sliding = Sliding::OfCore(conv);
  return conv.shape(1).Count(0, sliding.rank()) == 1 &&
         sliding.strides == Ints(sliding.rank(), 1) &&
         !sliding.Over(conv.shape(0), conv.shape(1).sizes()).Pads() && fused.residual < 0 &&
         !fused.clamps() && !fused.chain;
}

Lowered Exchange(Rewriter& b, const Call& pool) {
  if (!pool.Is("_AvgPool") || !pool.IsStatic() || !IsExclusive(pool.inputs[0], pool.guard) ||
      pool.out().count() >= pool.shape(0).count())
    return {};
  const Call* conv = pool.inputs[0]->From("_Conv");
  if (conv == nullptr || !conv->IsStatic() || !MapsEachPixelLinearly(*conv)) return {};
  Values inputs = conv->inputs;
  inputs[0] = b("_AvgPool", {inputs[0]}, pool.attrs);
  b.origin = conv->origin;
  return b.Emit("_Conv", inputs, conv->attrs, conv->payload);
}

}  // namespace

void PoolFirst(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, Exchange);
}

}  // namespace runnel
