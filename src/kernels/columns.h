// A real or complex matrix held by columns, and the vector loops that decompositions make of it.
#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "kernels/decompositions.h"

namespace runnel {

template <class T>
inline constexpr int kPartsOf = std::is_floating_point_v<T> ? 1 : 2;

// Each column is aligned and padded with zeros, so the loops take whole vectors. Where they take a
// vector `v`, it is a column of a matrix of the same height, and is zero above the row `top`.
template <class T>
class Columns {
 public:
  // Zeros.
  Columns(int64_t rows, int64_t count);

  T* operator[](int64_t column) const { return data_ + column * stride_; }
  int64_t rows() const { return rows_; }

  // From or to the first `rows` rows of a dense row-major matrix.
  void Read(const T* from) const;
  void Write(int64_t rows, T* to) const;

  // dots[j] = adjoint(v) * column `first + j`, for `count` columns.
  void Dot(const T* v, int64_t top, int64_t first, int64_t count, T* dots) const;
  // Column `first + j` -= factors[j] * v.
  void Subtract(const T* v, int64_t top, int64_t first, int64_t count, const T* factors) const;
  // Turns the columns (x, y) at `first` into (cosine * x - sine * y, sine * x + cosine * y).
  void Rotate(int64_t first, RealOf<T> cosine, RealOf<T> sine) const;

 private:
  int64_t rows_, count_, stride_;
  Buffer buffer_;
  T* data_;
};

}  // namespace runnel
