// Eigenvalues of a Hermitian matrix: reflections make it tridiagonal, and implicit QR steps with
// Wilkinson's shift make that diagonal. Each step may flip vectors, so a step is taken exactly when
// Eigen would take one, to end with TensorFlow's signs.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/reflections.h"
#include "runnel/function_ref.h"

namespace runnel {
namespace {

// Real and symmetric, with elements of about 1 or less.
class Tridiagonal {
 public:
  using Rotate = FunctionRef<void(int64_t k, double cosine, double sine)>;

  explicit Tridiagonal(int64_t n) : diagonal(n), beside(n - 1) {}

  // Reports each rotation of the rows and columns k and k + 1. False if it does not converge.
  bool Diagonalize(double epsilon, Rotate rotate) {
    constexpr int64_t kMostStepsEach = 30;
    int64_t first = 0;
    int64_t last = std::ssize(beside);
    for (int64_t step = 0; step <= kMostStepsEach * std::ssize(diagonal); ++step) {
      for (int64_t i = first; i < last; ++i) {
        const double around = std::abs(diagonal[i]) + std::abs(diagonal[i + 1]);
        if (beside[i] * beside[i] <= epsilon * epsilon * around + kTiny * kTiny) beside[i] = 0;
      }
      while (last > 0 && beside[last - 1] == 0) --last;
      if (last == 0) return true;
      for (first = last - 1; first > 0 && beside[first - 1] != 0;) --first;
      Step(first, last, rotate);
    }
    return false;
  }

  std::vector<double> diagonal, beside;

 private:
  static constexpr double kTiny = 1e-140;  // Its square does not vanish.

  // Chases a bulge down the rows [first, last].
  void Step(int64_t first, int64_t last, Rotate rotate) {
    const double half = (diagonal[last - 1] - diagonal[last]) / 2;
    const double square = beside[last - 1] * beside[last - 1];
    const double root = std::sqrt(half * half + square);
    double x = diagonal[first] - diagonal[last] + square / (half < 0 ? half - root : half + root);
    double bulge = beside[first];
    for (int64_t k = first; k < last && bulge != 0; ++k) {
      double length = std::sqrt(x * x + bulge * bulge);
      if (length < kTiny) length = std::hypot(x, bulge);
      const double cosine = x / length;
      const double sine = -bulge / length;
      const double moved = sine * (diagonal[k] - diagonal[k + 1]) + 2 * cosine * beside[k];
      diagonal[k] -= sine * moved;
      diagonal[k + 1] += sine * moved;
      x = beside[k] = cosine * moved - beside[k];
      if (k > first) beside[k - 1] = length;
      if (k + 1 < last) {
        bulge = -sine * beside[k + 1];
        beside[k + 1] *= cosine;
      }
      if (rotate) rotate(k, cosine, sine);
    }
  }
};

// Applies reflection k to both sides of the part of `x` beyond row and column k.
template <class T>
void ReflectBothSides(const Reflections<T>& reflections, int64_t k, const Columns<T>& x,
                      const Columns<T>& room) {
  const int64_t top = k + 1;
  const int64_t count = x.rows() - top;
  const T* v = reflections.vector(k);
  const T scale = reflections.scale(k);
  T* w = room[0];
  T* factors = room[1];
  x.Dot(v, top, top, count, factors);
  w[k] = 0;
  for (int64_t j = 0; j < count; ++j) w[top + j] = Conjugate(scale * factors[j]);
  T overlap;
  room.Dot(v, top, 0, 1, &overlap);
  overlap *= scale / RealOf<T>{2};
  room.Subtract(v, top, 0, 1, &overlap);
  for (const auto& [along, across] : {std::pair<const T*, const T*>(v, w), {w, v}}) {
    std::transform(across + top, across + top + count, factors, Conjugate<T>);
    x.Subtract(along, top, top, count, factors);
  }
}

}  // namespace

template <class T>
bool FindHermitianEigenvalues(const T* a, int64_t n, T* values, T* vectors) {
  using Real = RealOf<T>;
  Real scale = std::numeric_limits<Real>::min();
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) scale = std::max(scale, std::abs(a[i * n + j]));
  }
  const Columns<T> x(n, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < i; ++j) x[i][j] = Conjugate(x[j][i] = a[i * n + j] / scale);
    x[i][i] = std::real(a[i * n + i]) / scale;
  }
  Tridiagonal t(n);
  Reflections<T> reflections(n, n - 1, 1);
  const Columns<T> room(n, 2);
  for (int64_t k = 0; k < n; ++k) {
    t.diagonal[k] = std::real(x[k][k]);
    if (k + 1 == n) break;
    t.beside[k] = reflections.Choose(k, x[k]);
    ReflectBothSides(reflections, k, x, room);
  }

  const Columns<T> basis = reflections.Basis(vectors ? n : 0);
  const auto rotate = [&](int64_t k, double cosine, double sine) {
    basis.Rotate(k, static_cast<Real>(cosine), static_cast<Real>(sine));
  };
  if (!t.Diagonalize(std::numeric_limits<Real>::epsilon(),
                     vectors ? Tridiagonal::Rotate(rotate) : Tridiagonal::Rotate()))
    return false;
  for (int64_t k = 0; k < n; ++k) {
    const int64_t least =
        std::min_element(t.diagonal.begin() + k, t.diagonal.end()) - t.diagonal.begin();
    std::swap(t.diagonal[k], t.diagonal[least]);
    values[k] = static_cast<Real>(t.diagonal[k] * scale);
    if (vectors && least != k) std::swap_ranges(basis[k], basis[k] + n, basis[least]);
  }
  if (vectors) basis.Write(n, vectors);
  return true;
}

using C = std::complex<float>;
using Z = std::complex<double>;
template bool FindHermitianEigenvalues(const float*, int64_t, float*, float*);
template bool FindHermitianEigenvalues(const double*, int64_t, double*, double*);
template bool FindHermitianEigenvalues(const C*, int64_t, C*, C*);
template bool FindHermitianEigenvalues(const Z*, int64_t, Z*, Z*);

}  // namespace runnel
