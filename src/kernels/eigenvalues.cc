// What follows from a matrix's Schur form.
#include "kernels/eigen_matrices.h"
// After the settings.
#include <Eigen/Eigenvalues>
#include <unsupported/Eigen/MatrixFunctions>

namespace runnel {

template <class T>
bool FindEigenvalues(const T* a, int64_t n, std::complex<RealOf<T>>* values,
                     std::complex<RealOf<T>>* vectors) {
  using Solver = std::conditional_t<std::is_floating_point_v<T>, Eigen::EigenSolver<Matrix<T>>,
                                    Eigen::ComplexEigenSolver<Matrix<T>>>;
  const DenormalScope denormals;
  const Solver solver(Matrix<T>(RowMajor(a, n, n)), vectors != nullptr);
  if (solver.info() != Eigen::Success) return false;
  RowMajor(values, n, 1) = solver.eigenvalues();
  if (vectors) RowMajor(vectors, n, n) = solver.eigenvectors();
  return true;
}

template <class T>
void FindSquareRoot(const T* a, int64_t n, T* out) {
  const Matrix<T> matrix = RowMajor(a, n, n);
  RowMajor(out, n, n) = Matrix<T>(matrix.sqrt());
}

using C = std::complex<float>;
using Z = std::complex<double>;
template bool FindEigenvalues(const float*, int64_t, C*, C*);
template bool FindEigenvalues(const double*, int64_t, Z*, Z*);
template bool FindEigenvalues(const C*, int64_t, C*, C*);
template bool FindEigenvalues(const Z*, int64_t, Z*, Z*);
template void FindSquareRoot(const float*, int64_t, float*);
template void FindSquareRoot(const double*, int64_t, double*);
template void FindSquareRoot(const C*, int64_t, C*);
template void FindSquareRoot(const Z*, int64_t, Z*);

}  // namespace runnel
