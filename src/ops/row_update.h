#pragma once

#include "core/dtype.h"
#include "kernels/map.h"

namespace runnel {

// The payload of "_UpdateRows". Its inputs are variables, then scalars and one gradient; and last,
// if the update is sparse, the indices of the rows that the gradient is for.
struct RowUpdate {
  // Its first argument lists where each of the inputs is, and its second points to `option`.
  MapLoop loop;
  bool option, sparse;
  int variables, gradient;  // How many there are, and which input it is.
  DType dtype;  // The variables'. If it is a half, the other inputs and the loop are float32.
};

}  // namespace runnel
