#pragma once

#include "graph/builder.h"

namespace runnel {

// For lowerings: the product of matrices of any dtype but the halves. Transposing does not
// conjugate. Unless `batched`, the operands must have rank 2.
Value* EmitProduct(Builder& b, Value* left, Value* right, bool transpose_left, bool transpose_right,
                   bool batched = true);

}  // namespace runnel
