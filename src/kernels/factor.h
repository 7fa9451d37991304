// Factorizations and solves of square matrices, in float and double. Each halves its problem until
// it is small, so nearly all the arithmetic runs in the product kernel.
#pragma once

#include <cstdint>

namespace runnel {

// Problems up to this size are not halved.
inline constexpr int64_t kSmallestSplit = 16;

// A matrix in any layout. Negative strides read it backwards, which turns an upper triangle into a
// lower.
template <class T>
struct Strided {
  T* data;
  int64_t row_stride, column_stride;

  T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  Strided From(int64_t row, int64_t column) const {
    return {&(*this)(row, column), row_stride, column_stride};
  }
  Strided Transposed() const { return {data, column_stride, row_stride}; }
  operator Strided<const T>() const { return {data, row_stride, column_stride}; }
};

// Replaces the n x columns matrix `x` by the solution of a * solution = x. Only one triangle of `a`
// is read.
template <class T>
void SolveTriangular(Strided<const T> a, bool lower, int64_t n, T* x, int64_t columns);

// The lower factor of a = out * transpose(out), from the lower triangle of `a`. False if `a` is not
// positive definite.
template <class T>
bool Cholesky(const T* a, int64_t n, T* out);

// The inverse, from the lower triangle of `a`, by way of Cholesky(). False if `a` is not positive
// definite.
template <class T>
bool InvertByCholesky(const T* a, int64_t n, T* out);

// LU with partial pivoting: row i of L * U is row order[i] of `a`. `out` gets both, but for L's
// diagonal of ones. False if `a` is singular.
template <class T>
bool FactorLu(const T* a, int64_t n, T* out, int64_t* order);

// Like SolveTriangular() for any matrix, by LU with partial pivoting. False if `a` is singular.
template <class T>
bool Solve(Strided<const T> a, int64_t n, T* x, int64_t columns);

}  // namespace runnel
