#include "core/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "core/error.h"

namespace runnel {
namespace {

constexpr double kLongJob = 1e9;

bool CoversEachIndexOnce(int64_t count) {
  std::vector<std::atomic<int>> visits(count);
  ParallelFor(count, kLongJob, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  });
  return std::count(visits.begin(), visits.end(), 1) == count;
}

TEST(ThreadPool, CoversEachIndexOnce) {
  for (const int threads : {1, 2, 3, 7}) {
    const ComputeScope scope(threads);
    for (int64_t count = 0; count < 100; ++count)
      EXPECT_TRUE(CoversEachIndexOnce(count)) << threads << " " << count;
  }
}

TEST(ThreadPool, ServesNestedAndConcurrentCallers) {
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      const ComputeScope scope(3);
      ParallelFor(200, kLongJob, [](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) EXPECT_TRUE(CoversEachIndexOnce(i));
      });
    });
  }
}

TEST(ThreadPool, PassesOnAnErrorAndRecovers) {
  const ComputeScope scope(4);
  EXPECT_THROW(ParallelFor(64, kLongJob,
                           [](int64_t /*begin*/, int64_t end) { Require(end < 64, "the last"); }),
               Error);
  EXPECT_TRUE(CoversEachIndexOnce(64));
}

TEST(ComputeScope, FlushesDenormalsOnlyWithin) {
  const volatile float tiny = 1e-30F;
  volatile float product = 1;
  {
    const ComputeScope scope(1);
    product = tiny * 1e-10F;
  }
  EXPECT_EQ(product, 0);
  EXPECT_GT(tiny * 1e-10F, 0);
}

}  // namespace
}  // namespace runnel
