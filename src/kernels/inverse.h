#pragma once

#include <cstdint>

namespace runnel {

// Inverts `batch` matrices of n x n by Gauss-Jordan elimination with partial pivoting, in float or
// double. It does the arithmetic of LU followed by its inversion, but nearly all as full products.
// Throws INVALID_ARGUMENT if a pivot is zero or NaN.
template <class T>
void Invert(const T* input, T* out, int64_t batch, int64_t n);

// The same for symmetric matrices, of which it reads the lower triangles, with half the arithmetic.
// Throws INVALID_ARGUMENT if one is not positive definite.
template <class T>
void InvertPositive(const T* input, T* out, int64_t batch, int64_t n);

}  // namespace runnel
