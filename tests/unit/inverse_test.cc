#include "kernels/inverse.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "core/error.h"
#include "core/thread_pool.h"

namespace runnel {
namespace {

constexpr int64_t kBatch = 3;

// Symmetric, and positive definite because its diagonal dominates.
std::vector<double> Positive(int64_t n) {
  std::vector<double> a(kBatch * n * n);
  for (int64_t k = 0; k < std::ssize(a); ++k) {
    const int64_t i = k / n % n;
    const int64_t j = k % n;
    const int64_t phase = i * j + k / (n * n);
    a[k] = std::sin(static_cast<double>(phase)) + static_cast<double>(i == j ? n + 1 : 0);
  }
  return a;
}

class InvertPositiveOfOrder : public testing::TestWithParam<int64_t> {};

TEST_P(InvertPositiveOfOrder, AgreesWithInvertAndReadsOnlyTheLowerTriangle) {
  const ComputeScope scope(2);
  const int64_t n = GetParam();
  std::vector<double> a = Positive(n);
  std::vector<double> want(a.size());
  std::vector<double> got(a.size());
  Invert(a.data(), want.data(), kBatch, n);
  for (int64_t k = 0; k < std::ssize(a); ++k) {
    if (k % n > k / n % n) a[k] = NAN;
  }
  InvertPositive(a.data(), got.data(), kBatch, n);
  for (size_t k = 0; k < a.size(); ++k) ASSERT_NEAR(got[k], want[k], 1e-14) << k;
}

TEST_P(InvertPositiveOfOrder, RefusesAnIndefiniteMatrix) {
  std::vector<double> a = Positive(GetParam());
  std::vector<double> out(a.size());
  a.back() = -1;
  EXPECT_THROW(InvertPositive(a.data(), out.data(), kBatch, GetParam()), Error);
}

INSTANTIATE_TEST_SUITE_P(Orders, InvertPositiveOfOrder, testing::Values(1, 5, 20, 21, 64, 161));

}  // namespace
}  // namespace runnel
