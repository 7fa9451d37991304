// Copies between the rows of one tensor, in order, and the rows of another that a list names. Each
// entry of such a list is within the tensor, or negative.
#pragma once

#include "core/tensor.h"
#include "kernels/reduce.h"

namespace runnel {

// Takes the given rows from each of the `split.outer` blocks of `from`; a negative row is zeros.
// With several batches, each has its own equal share of the blocks and of `rows`.
void GatherRows(const Tensor& from, const AxisSplit& split, IntSpan rows, const Tensor& to,
                int64_t batches = 1);

enum class Combine : uint8_t {
  kReplace,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,  // These two pass over an update that is NaN.
  kMin,
  kMaxOrNaN,
  kMinOrNaN,
};

// Combines row i of `updates` into row rows[i] of `target`, in order, unless that is negative. Rows
// have `width` elements. A scalar stands for all the updates. A failure changes nothing.
void ScatterRows(Combine how, const Tensor& updates, IntSpan rows, int64_t width,
                 const Tensor& target);

}  // namespace runnel
