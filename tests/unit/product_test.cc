#include "kernels/product.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "core/cpu.h"
#include "core/thread_pool.h"
#include "kernels/finiteness.h"
#include "kernels/product_skipping.h"

namespace runnel {
namespace {

// A product of patches with gaps between their segments, with every part of an epilogue.
class SparseProduct {
 public:
  SparseProduct(int64_t rows, int64_t segments, int64_t run, int64_t columns, double density)
      : layout_(segments * run, columns), out_(rows * columns) {
    const int64_t row_stride = segments * (run + 3);
    left_ = Noise(rows * row_stride, density);
    for (int64_t i = 0; i < segments; ++i) segment_offsets_.push_back(i * (run + 3));
    terms_ = Noise((rows + 2) * columns, 1);
    right_.resize(layout_.size());
    layout_.Pack(Noise(layout_.depth * columns, 1).data(), columns, 1, right_.data());
    product = {
        .rows = rows,
        .columns = columns,
        .left = {left_.data(), run, row_stride, 1, nullptr, segment_offsets_.data(), segments},
        .right = layout_.Of(right_.data()),
        .out = out_.data(),
        .out_stride = columns,
        .epilogue = {terms_.data(), &terms_[columns], &terms_[2 * columns], -2, 3}};
  }

  float& left(int64_t i) { return left_[i]; }
  float& right(int64_t i) { return right_[i]; }

  std::vector<float> Multiplied(bool may_skip) {
    const Finiteness<float> finiteness(right_.data(), layout_.size());
    Product<float> checked = product;
    if (may_skip) checked.right.finiteness = &finiteness;
    std::ranges::fill(out_, 1e9);
    Multiply(checked);
    return out_;
  }

  bool Skips() {
    const Finiteness<float> finiteness(right_.data(), layout_.size());
    Product<float> checked = product;
    checked.right.finiteness = &finiteness;
    return MultiplySkippingZeros(checked, {0, product.rows, 0, product.columns}, right_.data());
  }

  Product<float> product;

 private:
  std::vector<float> Noise(int64_t count, double density) {
    std::vector<float> values(count);
    for (float& value : values) {
      if (std::bernoulli_distribution(density)(random_))
        value = std::uniform_real_distribution<float>(-1, 1)(random_);
    }
    return values;
  }

  std::mt19937 random_{1};
  PanelLayout<float> layout_;
  std::vector<float> left_, right_, terms_, out_;
  std::vector<int64_t> segment_offsets_;
};

bool CanSkip() { return ActiveInstructionSet() != InstructionSet::kBaseline; }

TEST(SkippingZeros, GivesTheSameResultForAnyShapeAndThreads) {
  std::mt19937 random(2);
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  int skipped = 0;
  for (int i = 0; i < 200; ++i) {
    const ComputeScope scope(1 + i % 3);
    SparseProduct p(i % 5 == 0 ? 1 : between(20, 130), between(1, 3), between(8, 150),
                    i % 4 == 0 ? 64 * between(1, 6) : between(20, 420), 0.05 * (i % 8));
    ASSERT_EQ(p.Multiplied(true), p.Multiplied(false)) << i;
    skipped += p.Skips();
  }
  EXPECT_EQ(skipped > 100, CanSkip()) << skipped;
}

TEST(SkippingZeros, IsOnlyForOperandsWithManyZeros) {
  EXPECT_EQ(SparseProduct(40, 1, 200, 128, 0.3).Skips(), CanSkip());
  EXPECT_FALSE(SparseProduct(40, 1, 200, 128, 0.95).Skips());
}

TEST(SkippingZeros, KeepsANaNOnTheLeft) {
  SparseProduct p(40, 1, 200, 128, 0.1);
  p.left(77) = NAN;
  const std::vector<float> out = p.Multiplied(true);
  for (size_t i = 0; i < out.size(); ++i) ASSERT_EQ(std::isnan(out[i]), i < 128) << i;
}

TEST(SkippingZeros, KeepsTheNaNOfZeroTimesInfinity) {
  SparseProduct p(40, 1, 200, 128, 0);
  p.right(5) = INFINITY;
  const std::vector<float> out = p.Multiplied(true);
  for (size_t i = 0; i < out.size(); ++i) ASSERT_EQ(std::isnan(out[i]), i % 128 == 5) << i;
}

}  // namespace
}  // namespace runnel
