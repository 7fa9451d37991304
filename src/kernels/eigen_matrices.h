// How the files that use Eigen's decompositions set it up.
#pragma once

// The library never aborts, and runs on its callers' stacks.
#define EIGEN_NO_DEBUG
#define EIGEN_STACK_ALLOCATION_LIMIT 16384

#include <Eigen/Core>
#include <cfenv>

#include "kernels/decompositions.h"

namespace runnel {

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
auto RowMajor(T* data, int64_t rows, int64_t columns) {
  using Rows =
      Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Rows, Rows>>(data, rows, columns);
}

// While one exists, this thread keeps denormals. Without them, QR iterations may not converge.
class DenormalScope {
 public:
  DenormalScope() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DenormalScope(const DenormalScope&) = delete;
  DenormalScope& operator=(const DenormalScope&) = delete;
  ~DenormalScope() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

}  // namespace runnel
