// Matrix inverses, with no graph or context. Each takes a float, double or complex tensor of shape
// [..., n, n], and inverts every matrix in it, on all usable cores. Matrices that are on a GPU are
// inverted and left there. Thread-safe.
#pragma once

#include "runnel/tensor.h"

namespace runnel {

// By LU with partial pivoting, as LAPACK's getrf and getri. A singular matrix is INVALID_ARGUMENT.
Status InvertMatrix(const Tensor& matrices, Tensor* inverses);

// By Cholesky, as potrf and potri, in half the arithmetic. Reads only the lower triangle of each
// symmetric or Hermitian matrix, and writes the whole inverse. A matrix that is not positive
// definite is INVALID_ARGUMENT.
Status InvertPositiveDefinite(const Tensor& matrices, Tensor* inverses);

}  // namespace runnel
