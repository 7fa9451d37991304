#pragma once

#include "graph/builder.h"

namespace runnel {

// For lowerings: the product of matrices of any dtype but the halves. Transposing does not
// conjugate. Unless `batched`, the operands must have rank 2.
Value* EmitProduct(Builder& b, Value* left, Value* right, bool transpose_left, bool transpose_right,
                   bool batched = true);

template <class T>
struct PanelLayout;

// The right operand of a "_MatMul", which is one constant matrix, packed once for the session.
template <class T>
std::shared_ptr<const Tensor> PackWeights(const Call& product, const PanelLayout<T>& panels);

}  // namespace runnel
