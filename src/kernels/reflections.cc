// Reflections, and the two decompositions that clear one column after another.
#include "kernels/reflections.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/shape.h"
#include "core/thread_pool.h"

namespace runnel {
namespace {

// Columns that stay in the first-level cache while they take one step after another.
constexpr int64_t kGroup = 8;
// Steps that are chosen before the other columns take them.
constexpr int64_t kPanel = 32;

// Calls work(left, right) on groups of the columns [first, last), each of which takes `steps`
// steps.
template <class T>
void ForGroups(const Columns<T>& x, int64_t first, int64_t last, int64_t steps, const auto& work) {
  const double nanoseconds =
      MemoryNanoseconds(steps * (last - first) * (x.rows() + 64) * sizeof(T)) / 3;
  ParallelFor(CeilDiv(last - first, kGroup), nanoseconds, [&](int64_t begin, int64_t end) {
    for (int64_t left = first + begin * kGroup; left < first + end * kGroup; left += kGroup)
      work(left, std::min(last, left + kGroup));
  });
}

// For each k: choose(k) looks at column k, and apply(k, left, right) changes later ones.
template <class T>
void Eliminate(const Columns<T>& x, int64_t steps, int64_t columns, const auto& choose,
               const auto& apply) {
  for (int64_t first = 0; first < steps; first += kPanel) {
    const int64_t last = std::min(steps, first + kPanel);
    for (int64_t k = first; k < last; ++k) {
      choose(k);
      apply(k, k + 1, last);
    }
    ForGroups(x, last, columns, last - first, [&](int64_t left, int64_t right) {
      for (int64_t k = first; k < last; ++k) apply(k, left, right);
    });
  }
}

}  // namespace

template <class T>
RealOf<T> Reflections<T>::Choose(int64_t k, const T* column) {
  constexpr RealOf<T> kTiny = std::numeric_limits<RealOf<T>>::min();
  const int64_t top = k + offset_;
  const int64_t rows = vectors_.rows();
  const T head = column[top];
  T* v = vectors_[k];
  std::copy(column + top + 1, column + rows, v + top + 1);
  T tail;
  vectors_.Dot(v, top, k, 1, &tail);
  if (std::real(tail) <= kTiny && std::imag(head) * std::imag(head) <= kTiny)
    return std::real(head);
  const RealOf<T> length = std::sqrt(std::norm(head) + std::real(tail));
  const RealOf<T> left = std::real(head) >= 0 ? -length : length;
  const T factor = T{1} / (head - left);
  for (int64_t i = top + 1; i < rows; ++i) v[i] *= factor;
  v[top] = 1;
  scales_[k] = Conjugate((left - head) / left);
  return left;
}

template <class T>
void Reflections<T>::Apply(int64_t k, bool adjoint, const Columns<T>& x, int64_t left,
                           int64_t right) const {
  const T scale = adjoint ? Conjugate(scales_[k]) : scales_[k];
  T factors[kGroup];
  for (; left < right && scale != T{0}; left += kGroup) {
    const int64_t count = std::min(kGroup, right - left);
    x.Dot(vectors_[k], k + offset_, left, count, factors);
    for (int64_t j = 0; j < count; ++j) factors[j] *= scale;
    x.Subtract(vectors_[k], k + offset_, left, count, factors);
  }
}

template <class T>
Columns<T> Reflections<T>::Basis(int64_t count) const {
  Columns<T> basis(vectors_.rows(), count);
  ForGroups(basis, 0, count, std::ssize(scales_) / 2, [&](int64_t left, int64_t right) {
    for (int64_t j = left; j < right; ++j) basis[j][j] = 1;
    for (int64_t k = std::min(std::ssize(scales_), right - offset_) - 1; k >= 0; --k)
      Apply(k, true, basis, left, right);
  });
  return basis;
}

template <class T>
void FactorQr(const T* a, int64_t rows, int64_t columns, int64_t rank, T* q, T* r) {
  const int64_t steps = std::min(rows, columns);
  const Columns<T> x(rows, columns);
  x.Read(a);
  Reflections<T> reflections(rows, steps, 0);
  Eliminate(
      x, steps, columns,
      [&](int64_t k) {
        x[k][k] = reflections.Choose(k, x[k]);
        std::fill(x[k] + k + 1, x[k] + rows, T{0});
      },
      [&](int64_t k, int64_t left, int64_t right) { reflections.Apply(k, false, x, left, right); });
  x.Write(rank, r);
  reflections.Basis(rank).Write(rows, q);
}

template <class T>
bool FactorComplexLu(const T* a, int64_t n, T* out, int64_t* order) {
  const Columns<T> upper(n, n);
  const Columns<T> lower(n, n);  // Each column in the order that the rows had at its step.
  upper.Read(a);
  Ints pivots(n);
  bool invertible = true;
  const auto choose = [&](int64_t k) {
    T* column = upper[k];
    RealOf<T> largest = 0;
    for (int64_t i = k; i < n; ++i)
      largest = std::max({largest, std::abs(column[i].real()), std::abs(column[i].imag())});
    invertible &= largest > 0;
    // Scaled, so that the squares neither overflow nor vanish.
    const RealOf<T> scale = 1 / largest;
    pivots[k] = k;
    largest = 0;
    for (int64_t i = k; i < n; ++i) {
      if (const RealOf<T> size = std::norm(column[i] * scale); size > largest) {
        largest = size;
        pivots[k] = i;
      }
    }
    std::swap(column[k], column[pivots[k]]);
    const T factor = T{1} / column[k];
    for (int64_t i = k + 1; i < n; ++i) lower[k][i] = column[i] * factor;
  };
  Eliminate(upper, n, n, choose, [&](int64_t k, int64_t left, int64_t right) {
    T factors[kGroup];
    for (; left < right; left += kGroup) {
      const int64_t count = std::min(kGroup, right - left);
      for (int64_t j = 0; j < count; ++j) {
        T* column = upper[left + j];
        factors[j] = column[pivots[k]];
        if (pivots[k] != k) std::swap(column[k], column[pivots[k]]);
      }
      upper.Subtract(lower[k], k + 1, left, count, factors);
    }
  });
  std::iota(order, order + n, 0);
  for (int64_t k = 0; k < n; ++k) {
    std::swap(order[k], order[pivots[k]]);
    std::copy(lower[k] + k + 1, lower[k] + n, upper[k] + k + 1);
    for (int64_t later = k + 1; later < n; ++later)
      std::swap(upper[k][later], upper[k][pivots[later]]);
  }
  upper.Write(n, out);
  return invertible;
}

using C = std::complex<float>;
using Z = std::complex<double>;
template class Reflections<float>;
template class Reflections<double>;
template class Reflections<C>;
template class Reflections<Z>;
template void FactorQr(const float*, int64_t, int64_t, int64_t, float*, float*);
template void FactorQr(const double*, int64_t, int64_t, int64_t, double*, double*);
template void FactorQr(const C*, int64_t, int64_t, int64_t, C*, C*);
template void FactorQr(const Z*, int64_t, int64_t, int64_t, Z*, Z*);
template bool FactorComplexLu(const C*, int64_t, C*, int64_t*);
template bool FactorComplexLu(const Z*, int64_t, Z*, int64_t*);

}  // namespace runnel
