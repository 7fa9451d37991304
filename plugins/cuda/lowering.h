// From operations to steps. Each family of kinds has a file.
#pragma once

#include <map>

#include "cuda/step.h"

namespace runnel::cuda {

class Lowering {
 public:
  Lowering(Context& context, gpu::Program& program) : context(context), program(program) {}

  void LowerAll();
  void Lower(const Operation& operation);
  void Add(Step step);
  // A dense copy of an operand, after the formula of `map`, whose first input it is. That of
  // constants is made once, and is a constant.
  Operand Evaluate(Operation map);

  bool IsConstant(const Operand& operand) const {
    return program.arrays[operand.array].place == Array::Place::kConstant;
  }
  // Whether products of this dtype may be in TF32.
  bool Rounds(DType dtype) const {
    return dtype == DType::kFloat && context.options.tensor_float_32;
  }

  Context& context;
  gpu::Program& program;
  std::vector<Step> setup, steps;  // The former run once.
  // What the libraries were found to do fastest, by a description of the work. Empty if they
  // cannot.
  std::map<std::string, LibraryCall> choices;

 private:
  int operation_ = 0;
};

void LowerMap(Lowering& lowering, const Operation& operation);
void LowerFill(Lowering& lowering, const Operand& target, double number);
void LowerReduction(Lowering& lowering, const Operation& operation);
void LowerRows(Lowering& lowering, const Operation& operation);
void LowerDepthwiseGradient(Lowering& lowering, const Operation& operation);
void LowerProduct(Lowering& lowering, const Operation& operation);
void LowerSlide(Lowering& lowering, const Operation& operation);
void LowerPoolGradient(Lowering& lowering, const Operation& operation);
void LowerGather(Lowering& lowering, const Operation& operation);
void LowerSegmentSum(Lowering& lowering, const Operation& operation);
// These return false if the operation does not suit them.
bool LowerToBlas(Lowering& lowering, const Operation& operation);
bool LowerToDnn(Lowering& lowering, const Operation& operation);
bool LowerSmallMatrices(Lowering& lowering, const Operation& operation);
bool LowerLargeInverse(Lowering& lowering, const Operation& operation);
// Of the matrices that the last two leave.
void LowerLargeMatrices(Lowering& lowering, const Operation& operation);
// If the first operations are the turns of a recurrent network, lowers them and returns their
// number.
size_t LowerTurns(Lowering& lowering, std::span<const Operation> operations);

}  // namespace runnel::cuda
