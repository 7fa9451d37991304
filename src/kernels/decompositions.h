// Decompositions of one dense row-major matrix, real or complex, that is not empty. Where signs and
// order are free, they follow Eigen, which TensorFlow uses.
#pragma once

#include <complex>
#include <cstdint>

namespace runnel {

template <class T>
using RealOf = decltype(std::abs(T()));

// a = q * r, where q is rows x rank and r is rank x columns. `rank` is `rows` or the lesser of the
// two.
template <class T>
void FactorQr(const T* a, int64_t rows, int64_t columns, int64_t rank, T* q, T* r);

// Like FactorLu(), for complex numbers.
template <class T>
bool FactorComplexLu(const T* a, int64_t n, T* out, int64_t* order);

// The x of least norm among those that minimise |a * x - b|. Real only.
template <class T>
void SolveLeastSquares(const T* a, int64_t rows, int64_t columns, const T* b, int64_t sides, T* x);

// a = u * diag(values) * adjoint(v), largest first; all NaN if `a` is not finite. u and v may both
// be null, and are square if `full`.
template <class T>
void FindSingularValues(const T* a, int64_t rows, int64_t columns, bool full, T* values, T* u,
                        T* v);

// Eigenvalues, and unless `vectors` is null, eigenvectors as columns. False if they do not
// converge.
template <class T>
bool FindEigenvalues(const T* a, int64_t n, std::complex<RealOf<T>>* values,
                     std::complex<RealOf<T>>* vectors);

// The same from the lower triangle of a Hermitian matrix, least first.
template <class T>
bool FindHermitianEigenvalues(const T* a, int64_t n, T* values, T* vectors);

// The principal square root.
template <class T>
void FindSquareRoot(const T* a, int64_t n, T* out);

}  // namespace runnel
