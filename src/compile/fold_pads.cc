// Zeros padded around an image become the padding of the convolution that reads it.
#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/sliding.h"
#include "ops/view.h"

namespace runnel {
namespace {

Lowered FoldPad(Rewriter& b, const Call& conv) {
  if (!conv.Is("_Conv")) return {};
  const Call* pad = conv.inputs[0]->From("PadV2");
  if (pad == nullptr || !pad->constant(1) || pad->inputs[2]->AsNumber() != 0) return {};
  const Ints pads = pad->constant(1)->ToInts();
  Sliding sliding = Sliding::OfCore(conv);
  if (sliding.same || pads.size() != sliding.pads.size() + 4) return {};
  if (pads[0] != 0 || pads[1] != 0 || pads.end()[-2] != 0 || pads.back() != 0) return {};
  for (size_t i = 0; i < sliding.pads.size(); ++i) sliding.pads[i] += pads[i + 2];
  Values inputs = conv.inputs;
  inputs[0] = pad->inputs[0];
  return b.Emit("_Conv", inputs, sliding.ToAttrs(), conv.payload);
}

}  // namespace

void FoldPads(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, FoldPad);
}

}  // namespace runnel
