// The decompositions that reveal a matrix's rank.
#include "kernels/eigen_matrices.h"
// After the settings.
#include <Eigen/SVD>

namespace runnel {

template <class T>
void FindSingularValues(const T* a, int64_t rows, int64_t columns, bool full, T* values, T* u,
                        T* v) {
  const int64_t rank = std::min(rows, columns);
  const int vectors =
      full ? Eigen::ComputeFullU | Eigen::ComputeFullV : Eigen::ComputeThinU | Eigen::ComputeThinV;
  const Eigen::BDCSVD<Matrix<T>> svd(RowMajor(a, rows, columns), u ? vectors : 0);
  const auto write = [&](const auto& result, T* to, int64_t height, int64_t width) {
    if (svd.info() == Eigen::Success) {
      RowMajor(to, height, width) = result;
    } else {
      std::fill_n(to, height * width, std::numeric_limits<RealOf<T>>::quiet_NaN());
    }
  };
  write(svd.singularValues().template cast<T>(), values, rank, 1);
  if (u) write(svd.matrixU(), u, rows, full ? rows : rank);
  if (v) write(svd.matrixV(), v, columns, full ? columns : rank);
}

template <class T>
void SolveLeastSquares(const T* a, int64_t rows, int64_t columns, const T* b, int64_t sides, T* x) {
  const Eigen::CompleteOrthogonalDecomposition<Matrix<T>> parts(RowMajor(a, rows, columns));
  RowMajor(x, columns, sides) = Matrix<T>(parts.solve(Matrix<T>(RowMajor(b, rows, sides))));
}

using C = std::complex<float>;
using Z = std::complex<double>;
template void SolveLeastSquares(const float*, int64_t, int64_t, const float*, int64_t, float*);
template void SolveLeastSquares(const double*, int64_t, int64_t, const double*, int64_t, double*);
template void FindSingularValues(const float*, int64_t, int64_t, bool, float*, float*, float*);
template void FindSingularValues(const double*, int64_t, int64_t, bool, double*, double*, double*);
template void FindSingularValues(const C*, int64_t, int64_t, bool, C*, C*, C*);
template void FindSingularValues(const Z*, int64_t, int64_t, bool, Z*, Z*, Z*);

}  // namespace runnel
