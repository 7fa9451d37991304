// If only strided pointwise convolutions read a convolution's result, most of its pixels are never
// looked at. The stride then moves upstream, and they are not computed.
#include <unordered_map>

#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/fused_epilogue.h"
#include "ops/sliding.h"

namespace runnel {
namespace {

constexpr int kMostHoists = 8;

bool IsConvolution(const Call* call) {
  return call && call->Is("_Conv") && call->IsStatic() && !FusedEpilogue::Of(*call).chain;
}

Sliding SlidingOf(const Call& conv) {
  return Sliding::OfCore(conv).WithExplicitPads(conv.shape(0), conv.shape(1).sizes());
}

// The strides of a convolution that takes single pixels without padding; else empty.
Ints PointwiseStrides(const Call& conv) {
  const Sliding sliding = SlidingOf(conv);
  const bool pointwise = conv.shape(1).Count(0, sliding.rank()) == 1 &&
                         std::ranges::count(sliding.pads, 0) == std::ssize(sliding.pads);
  return pointwise ? sliding.strides : Ints();
}

// Every `strides`th pixel of `x`. Where `owned`, nothing needs the other pixels.
Value* Subsample(Rewriter& b, Value* x, const Ints& strides, bool owned, int depth) {
  if (!owned || depth == kMostHoists || !IsConvolution(x->producer) ||
      x->producer->guard != b.guard) {
    StridedView view = StridedView::Dense(x->shape);
    for (int axis = 1; const int64_t stride : strides) {
      view.Narrow(axis, 0, CeilDiv(view.dims[axis], stride), stride);
      ++axis;
    }
    return b.View(x, view);
  }
  const Call& conv = *x->producer;
  Values inputs = conv.inputs;
  Sliding sliding = SlidingOf(conv);
  const auto upstream = [&](Value*& input) {
    input = Subsample(b, input, strides, input->uses == 1, depth + 1);
  };
  if (const int residual = FusedEpilogue::Of(conv).residual; residual >= 0)
    upstream(inputs[residual] = b.Reshape(inputs[residual], x->shape));
  if (PointwiseStrides(conv) == Ints(strides.size(), 1) && inputs[0]->uses == 1 &&
      IsConvolution(inputs[0]->producer)) {
    upstream(inputs[0]);
  } else {
    for (size_t axis = 0; axis < strides.size(); ++axis) sliding.strides[axis] *= strides[axis];
  }
  b.origin = conv.origin;
  return b.Emit("_Conv", inputs, sliding.ToAttrs(), conv.payload)[0];
}

}  // namespace

void HoistStrides(Compilation& compilation, Block& block) {
  struct Readers {
    Ints strides;
    int count = 0;
    Value* subsampled = nullptr;
  };
  std::unordered_map<const Value*, Readers> readers;
  for (const Call* call : block.calls) {
    if (!IsConvolution(call) || !IsConvolution(call->inputs[0]->producer) ||
        call->guard != call->inputs[0]->producer->guard)
      continue;
    const Ints strides = PointwiseStrides(*call);
    if (strides.empty() || strides == Ints(strides.size(), 1)) continue;
    Readers& entry = readers.try_emplace(call->inputs[0], Readers{strides}).first->second;
    entry.count += entry.strides == strides;
  }
  std::erase_if(readers, [](const auto& entry) { return entry.second.count < entry.first->uses; });
  if (readers.empty()) return;
  Rewriter::Sweep(compilation, block, [&](Rewriter& b, const Call& call) -> Lowered {
    const auto found = call.Is("_Conv") ? readers.find(call.inputs[0]) : readers.end();
    if (found == readers.end()) return {};
    auto& [strides, count, subsampled] = found->second;
    if (subsampled == nullptr) subsampled = Subsample(b, call.inputs[0], strides, true, 0);
    Sliding sliding = SlidingOf(call);
    std::ranges::fill(sliding.strides, 1);
    Values inputs = call.inputs;
    inputs[0] = subsampled;
    b.origin = call.origin;
    return b.Emit("_Conv", inputs, sliding.ToAttrs(), call.payload);
  });
}

}  // namespace runnel
