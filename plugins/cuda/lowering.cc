#include "cuda/lowering.h"

#include <algorithm>

namespace runnel::cuda {

void Lowering::LowerAll() {
  const std::span<const Operation> operations = program.operations;
  while (operation_ < std::ssize(operations)) {
    const size_t turns = LowerTurns(*this, operations.subspan(operation_));
    if (turns == 0) Lower(operations[operation_]);
    operation_ += static_cast<int>(std::max<size_t>(turns, 1));
  }
}

void Lowering::Lower(const Operation& operation) {
  using enum Kind;
  // Whether a filter has one channel of the input for each of the output.
  const auto is_depthwise = [&](const Operand& filter) {
    return filter.view.dims.end()[-2] == 1 && filter.view.dims.back() == operation.window.channels;
  };
  switch (operation.kind) {
    case kMap:
      return LowerMap(*this, operation);
    case kSum:
    case kProduct:
    case kMax:
    case kMin:
    case kArgMax:
    case kArgMin:
      return LowerReduction(*this, operation);
    case kSoftmax:
    case kLogSoftmax:
    case kNormalize:
      return LowerRows(*this, operation);
    case kMatMul:
      return LowerProduct(*this, operation);
    case kConv:
      return (is_depthwise(operation.inputs[1]) ? LowerSlide : LowerProduct)(*this, operation);
    case kFilterGradient:
      return (is_depthwise(operation.outputs[0]) ? LowerDepthwiseGradient : LowerProduct)(
          *this, operation);
    case kMaxPool:
    case kAvgPool:
      return LowerSlide(*this, operation);
    case kMaxPoolGradient:
    case kAvgPoolGradient:
      return LowerPoolGradient(*this, operation);
    case kGather:
      return LowerGather(*this, operation);
    case kSegmentSum:
      return LowerSegmentSum(*this, operation);
    case kInvert:
    case kInvertPositive:
    case kCholesky:
    case kLu:
    case kSolve:
    case kSolveLower:
    case kSolveUpper:
      if (!LowerSmallMatrices(*this, operation) && !LowerLargeInverse(*this, operation))
        LowerLargeMatrices(*this, operation);
  }
}

void Lowering::Add(Step step) {
  step.operation = operation_;
  steps.push_back(std::move(step));
}

Operand Lowering::Evaluate(Operation map) {
  const bool once =
      std::ranges::all_of(map.inputs, [&](const Operand& input) { return IsConstant(input); });
  const Operand result = program.Add(map.inputs[0].dtype, map.inputs[0].view.dims);
  map.outputs = {result};
  LowerMap(*this, map);
  if (once) {
    program.arrays[result.array].place = Array::Place::kConstant;
    setup.push_back(std::move(steps.back()));
    steps.pop_back();
  }
  return result;
}

}  // namespace runnel::cuda
