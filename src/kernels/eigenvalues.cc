// What follows from a matrix's Schur form.
#include "kernels/eigen_matrices.h"
// After the settings.
#include <Eigen/Eigenvalues>
#include <unsupported/Eigen/MatrixFunctions>

namespace runnel {
namespace {

// For the QR step on the block that ends at row `last`: Wilkinson's shift, or now and then another
// to break a cycle.
template <class T>
T Shift(const Matrix<T>& t, Eigen::Index last, Eigen::Index iteration) {
  if (iteration % 10 == 0) return t(last, last) + RealOf<T>(0.75) * std::abs(t(last, last - 1));
  const Eigen::Matrix<T, 2, 2> corner = t.template block<2, 2>(last - 1, last - 1);
  const RealOf<T> scale = corner.cwiseAbs().sum();
  const Eigen::Matrix<T, 2, 2> m = corner / scale;
  const T half_gap = (m(0, 0) - m(1, 1)) / RealOf<T>(2), across = m(0, 1) * m(1, 0);
  const T root = std::sqrt(half_gap * half_gap + across);
  const T far = half_gap + (std::real(std::conj(half_gap) * root) < 0 ? -root : root);
  return far == T() ? corner(1, 1) : corner(1, 1) - scale * (across / far);
}

using C = std::complex<float>;
using Z = std::complex<double>;

}  // namespace
}  // namespace runnel

// Eigen 3.4's own reads outside the matrix when the first two rows are slow to converge.
template <>
runnel::C Eigen::ComplexSchur<runnel::Matrix<runnel::C>>::computeShift(Index iu, Index iter) {
  return runnel::Shift(m_matT, iu, iter);
}
template <>
runnel::Z Eigen::ComplexSchur<runnel::Matrix<runnel::Z>>::computeShift(Index iu, Index iter) {
  return runnel::Shift(m_matT, iu, iter);
}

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

template bool FindEigenvalues(const float*, int64_t, C*, C*);
template bool FindEigenvalues(const double*, int64_t, Z*, Z*);
template bool FindEigenvalues(const C*, int64_t, C*, C*);
template bool FindEigenvalues(const Z*, int64_t, Z*, Z*);
template void FindSquareRoot(const float*, int64_t, float*);
template void FindSquareRoot(const double*, int64_t, double*);
template void FindSquareRoot(const C*, int64_t, C*);
template void FindSquareRoot(const Z*, int64_t, Z*);

}  // namespace runnel
