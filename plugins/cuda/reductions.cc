// The kernels in which threads join their results.
#include <algorithm>
#include <bit>

#include "cuda/source.h"

namespace runnel::cuda {
namespace {

constexpr int kThreads = 256;
// What a thread joins before sharing the work further would pay.
constexpr int64_t kElementsEach = 8;

int PowerOfTwo(int64_t least, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(least, 1, most))));
}

// The least distance between two of the view's elements that differ.
int64_t LeastStride(const StridedView& view) {
  int64_t least = INT64_MAX;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.dims[axis] > 1 && view.strides[axis] != 0)
      least = std::min(least, std::abs(view.strides[axis]));
  }
  return least;
}

// `source` has read the first `own_inputs` inputs, and defined Element().
void FinishReduction(Lowering& lowering, Source& source, Operation operation, int own_inputs,
                     int64_t length, bool lanes_adjoin) {
  const int64_t outputs = operation.outputs[0].view.count();
  const DType dtype = operation.inputs[0].dtype;
  const int most_lanes = lanes_adjoin ? kThreads : kThreads / PowerOfTwo(outputs, 32);
  const int lanes =
      PowerOfTwo(length / (lanes_adjoin ? kElementsEach / 2 : kElementsEach), most_lanes);
  const int64_t blocks = CeilDiv(outputs, kThreads / lanes);
  // Too few blocks for a long reduction leave partial results to a second kernel.
  int64_t parts =
      std::min(4 * lowering.context.card.processors / blocks, length / (lanes * kElementsEach));
  if (parts < 4 || operation.kind >= Kind::kArgMax) parts = 1;
  parts = CeilDiv(length, CeilDiv(length, parts));
  const Operand partial = parts > 1 ? lowering.program.Add(dtype, {outputs, parts}) : Operand();
  const Operation first = {
      operation.kind, {operation.inputs.begin(), operation.inputs.begin() + own_inputs}, {partial}};
  source.DefineChain("Chain", parts > 1 ? first : operation, own_inputs, 1);
  source.Define({{"kHow", static_cast<int>(operation.kind) - static_cast<int>(Kind::kSum)},
                 {"kOutputs", outputs},
                 {"kLength", length},
                 {"kParts", parts},
                 {"kLanes", lanes},
                 {"kLanesAdjoin", lanes_adjoin}});
  source.Finish(blocks * parts, kThreads, 16L * kThreads);
  if (parts == 1) return;
  if (own_inputs > 1) operation.inputs.resize(1);
  operation.inputs[0] = partial;
  operation.reduced_axes = 1;
  LowerReduction(lowering, operation);
}

}  // namespace

void LowerReduction(Lowering& lowering, const Operation& operation) {
  const Operand& input = operation.inputs[0];
  const int split = input.view.rank() - operation.reduced_axes;
  const StridedView kept = Axes(input.view, 0, split),
                    reduced = Axes(input.view, split, input.view.rank());
  Source source(lowering, "reduce");
  source.Read(input);
  source.DefineType("T", input.dtype);
  source.Write(
      "inline T Element(void* const* at, Count i, Count j) {{ return static_cast<const "
      "T*>(at[0])[{} + {}]; }}",
      OffsetOf(kept, "i"), OffsetOf(reduced, "j"));
  FinishReduction(lowering, source, operation, 1, reduced.count(),
                  LeastStride(reduced) <= LeastStride(kept));
}

// For each tap and channel, a sum over the pixels.
void LowerDepthwiseGradient(Lowering& lowering, const Operation& operation) {
  Source source(lowering, "reduce");
  source.Read(operation.inputs[0]);
  source.Read(operation.inputs[1]);
  source.DefineType("T", operation.inputs[0].dtype);
  source.DefineWindow(operation.window);
  source.Write(R"(inline T Element(void* const* at, Count i, Count j) {{
  Index pixel;
  if (!FindPixel(j, i / kChannels, pixel)) return 0;
  return static_cast<const T*>(at[0])[pixel * kChannels + i % kChannels] *
         static_cast<const T*>(at[1])[j * kChannels + i % kChannels];
}})");
  FinishReduction(lowering, source, {Kind::kSum, operation.inputs, operation.outputs}, 2,
                  operation.window.output_pixels(), false);
}

void LowerRows(Lowering& lowering, const Operation& operation) {
  const Operand& input = operation.inputs[0];
  const int64_t columns = input.view.dims.back(), rows = input.view.count() / columns;
  const int own = operation.kind == Kind::kNormalize ? 2 : 1;
  Source source(lowering, "rows");
  for (int i = 0; i < own; ++i) source.Read(operation.inputs[i]);
  const int width = source.DefineChain("Chain", operation, own,
                                       WidthDividing(input.view.offset, WidthDividing(columns, 4)));
  const int lanes = PowerOfTwo(columns / width, 1024), threads = std::max(lanes, 128);
  source.DefineType("T", input.dtype);
  source.Define({{"kHow", static_cast<int>(operation.kind) - static_cast<int>(Kind::kSoftmax)},
                 {"kRows", rows},
                 {"kColumns", columns},
                 {"kLanes", lanes}});
  source.Finish(CeilDiv(rows, threads / lanes), threads, 32 * sizeof(double));
}

}  // namespace runnel::cuda
