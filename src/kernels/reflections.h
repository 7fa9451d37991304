#pragma once

#include <vector>

#include "kernels/columns.h"

namespace runnel {

template <class T>
T Conjugate(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return x;
  } else {
    return std::conj(x);
  }
}

// A sequence of Householder reflections 1 - scale * v * adjoint(v), with LAPACK's choice of signs.
// Reflection k leaves the rows above k + offset alone.
template <class T>
class Reflections {
 public:
  Reflections(int64_t rows, int64_t count, int64_t offset)
      : vectors_(rows, count), scales_(count), offset_(offset) {}

  const T* vector(int64_t k) const { return vectors_[k]; }
  T scale(int64_t k) const { return scales_[k]; }

  // Chooses reflection k so that it leaves one real element of `column` in its rows, and returns
  // that.
  RealOf<T> Choose(int64_t k, const T* column);
  // Applies reflection k, or its adjoint, to the columns [left, right) of `x`.
  void Apply(int64_t k, bool adjoint, const Columns<T>& x, int64_t left, int64_t right) const;
  // The first `count` columns of the matrix that undoes them all. On the pool.
  Columns<T> Basis(int64_t count) const;

 private:
  Columns<T> vectors_;
  std::vector<T> scales_;
  int64_t offset_;
};

}  // namespace runnel
