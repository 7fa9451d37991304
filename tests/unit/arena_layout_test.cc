#include "compile/arena_layout.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace runnel {
namespace {

TEST(ArenaLayout, JoinsNeighbouringGaps) {
  ArenaLayout arena;
  const int64_t first = arena.Allocate(100);
  const int64_t second = arena.Allocate(100);
  arena.Allocate(1);
  arena.Free(second, 100);
  arena.Free(first, 100);
  EXPECT_EQ(arena.Allocate(256), 0);
  EXPECT_EQ(arena.size(), 320);
}

TEST(ArenaLayout, LiveBlocksNeverOverlap) {
  std::mt19937 random(1);
  ArenaLayout arena;
  std::map<int64_t, int64_t> live;
  for (int step = 0; step < 5000; ++step) {
    if (!live.empty() && random() % 2 == 0) {
      const auto block = std::next(live.begin(), random() % live.size());
      arena.Free(block->first, block->second);
      live.erase(block);
      continue;
    }
    const int64_t bytes = 1 + random() % 1000;
    ASSERT_TRUE(live.emplace(arena.Allocate(bytes), bytes).second);
    int64_t end = 0;
    for (const auto& [offset, length] : live) {
      ASSERT_GE(offset, end);
      ASSERT_EQ(offset % 64, 0);
      end = offset + length;
    }
    ASSERT_LE(end, arena.size());
  }
}

}  // namespace
}  // namespace runnel
