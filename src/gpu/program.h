// What a GPU is given to run: operations on arrays of known shapes, in order. It is plain data,
// which the plug-in reads.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "kernels/strided_view.h"
#include "kernels/window.h"
#include "runnel/types.h"

namespace runnel::gpu {

// Each element of an array is written once at most, unless the array is a variable.
struct Array {
  enum class Place : uint8_t {
    kTemporary,
    kConstant,
    kHostInput,
    kHostOutput,
    kDeviceInput,  // Expected on the device; from anywhere else it is copied.
    kDeviceOutput,
    kVariable,
  };

  // Whether each run says where it is.
  bool IsExternal() const { return place > Place::kConstant; }

  Place place;
  int64_t bytes;
  const void* data = nullptr;  // Of a constant, on the host.
};

struct Operand {
  bool operator==(const Operand&) const = default;

  int array;
  DType dtype;
  StridedView view;
};

// An element-wise program. Its values are numbered: an operation's inputs, and then the result of
// each instruction. The inputs that it reads have the dims of the outputs.
struct Formula {
  struct Instruction {
    bool operator==(const Instruction&) const = default;

    std::string op;  // An op that has a `map`; or "Const", for `number`.
    DType dtype;     // Of the result.
    std::array<int, 3> operands = {-1, -1, -1};
    double number = 0;
  };

  bool operator==(const Formula&) const = default;

  std::vector<Instruction> instructions;
  std::vector<int> outputs = {0};
};

// Inputs are dense unless a kind says otherwise, and so are the outputs of all but kMap.
enum class Kind : uint8_t {
  kMap,  // Only the formula, on any views.

  // Over the last `reduced_axes` axes of any view.
  kSum,
  kProduct,
  kMax,
  kMin,
  kArgMax,
  kArgMin,

  // Along the last axis.
  kSoftmax,
  kLogSoftmax,
  kNormalize,  // To a mean of 0 and a variance of 1; the second input is epsilon.

  kMatMul,  // Of any views [..., rows, depth] and [..., depth, columns], with equal leading dims.

  // Through `window`, with the inputs of the ops of these names.
  kConv,
  kFilterGradient,
  kMaxPool,
  kAvgPool,
  kMaxPoolGradient,
  kAvgPoolGradient,

  // These are a Fault for an index out of range.
  kGather,      // From [batch, outer, length, inner], by indices [batch, count].
  kSegmentSum,  // Adds rows [count, inner] to those of [length, inner] that indices name, if any.

  // Of matrices [batch, n, n]. Those that need an inverse are a Fault if there is none.
  kInvert,
  kInvertPositive,
  kCholesky,
  kLu,
  kSolve,
  kSolveLower,
  kSolveUpper,
};

// The kinds from kSum to kAvgPoolGradient pass their result through the formula, in which it stands
// in for the first input.
struct Operation {
  // Appends an instruction whose first operand is the formula's output, and makes it the output.
  // All inputs must have been added.
  void Then(std::string op, int second) {
    const DType dtype = outputs[0].dtype;
    formula.outputs = {Append({std::move(op), dtype, {formula.outputs[0], second, -1}})};
  }
  int Number(double number) { return Append({"Const", outputs[0].dtype, {-1, -1, -1}, number}); }
  int Append(Formula::Instruction instruction) {
    formula.instructions.push_back(std::move(instruction));
    return static_cast<int>(inputs.size() + formula.instructions.size()) - 1;
  }

  Kind kind;
  std::vector<Operand> inputs, outputs;
  Formula formula = {};
  Window window = {};
  int reduced_axes = 0;
};

// The borders that `pads`, before and after each axis, take of `view`. They do not overlap, and
// `view` is narrowed to what they leave.
inline std::vector<StridedView> CutBorders(StridedView& view, IntSpan pads) {
  std::vector<StridedView> borders;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t before = pads[2L * axis], after = pads[2L * axis + 1], whole = view.dims[axis];
    if (before > 0) borders.emplace_back(view).Narrow(axis, 0, before);
    if (after > 0) borders.emplace_back(view).Narrow(axis, whole - after, after);
    view.Narrow(axis, before, whole - before - after);
  }
  return borders;
}

struct Program {
  // A new dense array.
  Operand Add(DType dtype, const Shape& shape, Array::Place place = Array::Place::kTemporary,
              const void* data = nullptr) {
    arrays.push_back({place, MultiplyDims(shape.count(), ElementSize(dtype)), data});
    return {static_cast<int>(arrays.size()) - 1, dtype, StridedView::Dense(shape)};
  }

  std::vector<Array> arrays;
  std::vector<Operation> operations;
};

}  // namespace runnel::gpu
