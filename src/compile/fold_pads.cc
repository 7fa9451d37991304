// Zeros padded around an image become the padding of the convolution that reads it; or of the max
// pool, if the image has nothing below zero.
#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/fused_epilogue.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

// Whether leaving the zeros out of each window leaves its maximum the same.
bool PoolIgnores(const Call& pool, const Value* image, const Sliding& padded) {
  const Call* source = image->producer;
  if (source == nullptr || !source->op->Has(kTakesEpilogue) || image->shape.count() <= 0)
    return false;
  for (size_t i = 0; i < padded.pads.size(); ++i) {
    if (padded.pads[i] >= pool.IntList("size")[i / 2]) return false;
  }
  const FusedEpilogue& fused = FusedEpilogue::Of(*source);
  return fused.low >= 0 && !fused.chain;
}

Lowered FoldPad(Rewriter& b, const Call& call) {
  const bool pool = call.Is("_MaxPool");
  if (!pool && !call.Is("_Conv")) return {};
  const Call* pad = call.inputs[0]->From("PadV2");
  if (pad == nullptr || !pad->constant(1) || pad->inputs[2]->AsNumber() != 0) return {};
  const Ints pads = pad->constant(1)->ToInts();
  Sliding sliding = Sliding::OfCore(call);
  if (sliding.same || pads.size() != sliding.pads.size() + 4) return {};
  if (pads[0] != 0 || pads[1] != 0 || pads.end()[-2] != 0 || pads.back() != 0) return {};
  for (size_t i = 0; i < sliding.pads.size(); ++i) sliding.pads[i] += pads[i + 2];
  if (pool && !PoolIgnores(call, pad->inputs[0], sliding)) return {};
  Values inputs = call.inputs;
  inputs[0] = pad->inputs[0];
  return b.Emit(call.op->name(), inputs, sliding.ToAttrs(pool ? call.IntList("size") : Ints()),
                call.payload);
}

}  // namespace

void FoldPads(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, FoldPad);
}

}  // namespace runnel
