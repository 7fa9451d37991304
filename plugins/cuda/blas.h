// Work on triangles by cuBLAS, in ways that skip their zeros. Its matrices are column-major.
#pragma once

#include <algorithm>
#include <utility>

#include "core/shape.h"
#include "cuda/check.h"

namespace runnel::cuda {

// The one of two functions that takes T.
template <class T>
auto Either(auto for_float, auto for_double) {
  return std::get<std::is_same_v<T, double>>(std::pair(for_float, for_double));
}

// A matrix, or a part of one.
template <class T>
struct Matrix {
  Matrix At(int64_t row, int64_t column) const { return {data + column * stride + row, stride}; }

  T* data;
  int64_t stride;
};

template <class T>
class Blas {
 public:
  explicit Blas(cublasHandle_t handle) : handle_(handle) {}

  // Divides `x`, which is rows x n, by a triangle on its right.
  void Divide(Matrix<T> x, int64_t rows, int64_t n, Matrix<T> a, cublasFillMode_t fill,
              cublasOperation_t op, cublasDiagType_t diagonal) const {
    const T one = 1;
    Check(Either<T>(cublasStrsm_64, cublasDtrsm_64)(handle_, CUBLAS_SIDE_RIGHT, fill, op, diagonal,
                                                    rows, n, &one, a.data, a.stride, x.data,
                                                    x.stride));
  }

  // Completes the inverse `x` of the lower triangle of `a`, by halves. It has the inverses of the
  // blocks of `known` rows on the diagonal, and zeros above. The upper triangle of `a` is
  // overwritten.
  void InvertLower(Matrix<T> a, Matrix<T> x, int64_t n, int64_t known) const {
    if (n <= known) return;
    const int64_t half = RoundUp(n / 2, known), rest = n - half;
    InvertLower(a, x, half, known);
    InvertLower(a.At(half, half), x.At(half, half), rest, known);
    for (int64_t i = 0; i < half; i += kBlock)
      Multiply(CUBLAS_OP_T, CUBLAS_OP_T, std::min(kBlock, half - i), rest, half - i, 1, x.At(i, i),
               a.At(half, i), a.At(i, half));
    for (int64_t i = 0; i < rest; i += kBlock) {
      const int64_t end = std::min(i + kBlock, rest);
      Multiply(CUBLAS_OP_N, CUBLAS_OP_T, end - i, half, end, -1, x.At(half + i, half),
               a.At(0, half), x.At(half + i, 0));
    }
  }

  // The lower triangle of transpose(x) * x, for a lower triangle `x` with zeros above it.
  void Square(Matrix<T> x, Matrix<T> out, int64_t n) const {
    for (int64_t i = 0; i < n; i += kBlock) {
      const int64_t end = std::min(i + kBlock, n);
      Multiply(CUBLAS_OP_T, CUBLAS_OP_N, end - i, end, n - i, 1, x.At(i, i), x.At(i, 0),
               out.At(i, 0));
    }
  }

 private:
  // So many rows of a triangle are multiplied at once, zeros and all.
  static constexpr int64_t kBlock = 512;

  void Multiply(cublasOperation_t left_op, cublasOperation_t right_op, int64_t rows,
                int64_t columns, int64_t depth, T factor, Matrix<T> left, Matrix<T> right,
                Matrix<T> out) const {
    const T zero = 0;
    Check(Either<T>(cublasSgemm_64, cublasDgemm_64)(
        handle_, left_op, right_op, rows, columns, depth, &factor, left.data, left.stride,
        right.data, right.stride, &zero, out.data, out.stride));
  }

  cublasHandle_t handle_;
};

}  // namespace runnel::cuda
