#include "runnel/linalg.h"

#include <random>

#include "expectations.h"

namespace runnel {
namespace {

// Two Hermitian matrices with a dominant diagonal, times their inverses, give the identity.
template <class T>
void ExpectInverts(int64_t n, double tolerance) {
  std::mt19937 random(n);
  std::uniform_real_distribution<float> entry(-1, 1);
  const Tensor matrices(kDTypeOf<T>, {2, n, n});
  const auto a = matrices.tensor<T, 3>();
  for (int64_t k = 0; k < 2 * n * n; ++k) {
    const auto [m, i, j] = std::array{k / (n * n), k / n % n, k % n};
    if (j > i) continue;
    a(m, i, j) = a(m, j, i) = i == j ? 2.F * n : entry(random);
    if constexpr (!std::is_floating_point_v<T>) {
      a(m, i, j) += T(0, i == j ? 0 : entry(random));
      a(m, j, i) = std::conj(a(m, i, j));
    }
  }
  for (const auto invert : {InvertMatrix, InvertPositiveDefinite, InvertPositiveDefinite}) {
    Tensor inverses;
    ASSERT_OK(invert(matrices, &inverses));
    const auto b = inverses.tensor<T, 3>();
    for (int64_t k = 0; k < 2 * n * n; k += 7) {
      const auto [m, i, j] = std::array{k / (n * n), k / n % n, k % n};
      T sum = i == j ? -1 : 0;
      for (int64_t l = 0; l < n; ++l) sum += a(m, i, l) * b(m, l, j);
      ASSERT_LT(std::abs(sum), tolerance) << n;
    }
  }
}

TEST(Linalg, InvertsRealAndComplexBatches) {
  for (const int64_t n : {1, 5, 70}) {
    ExpectInverts<float>(n, 1e-5);
    ExpectInverts<double>(n, 1e-13);
    ExpectInverts<std::complex<float>>(n, 1e-5);
    ExpectInverts<std::complex<double>>(n, 1e-13);
  }
}

TEST(Linalg, RefusesWhatHasNoSuchInverse) {
  Tensor result;
  const Tensor indefinite = Of({{1., 2.}, {2., 1.}});
  ASSERT_OK(InvertMatrix(indefinite, &result));
  EXPECT_EQ(InvertPositiveDefinite(indefinite, &result).code(), Code::kInvalidArgument);
  for (const Tensor& bad :
       {Of({{1., 1.}, {1., 1.}}), Of({{1., 1.}}), Of({1.}), Of({{1, 0}, {0, 1}}), Tensor()})
    EXPECT_EQ(InvertMatrix(bad, &result).code(), Code::kInvalidArgument);
}

}  // namespace
}  // namespace runnel
