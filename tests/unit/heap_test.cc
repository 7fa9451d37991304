#include "core/heap.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "core/buffer.h"

namespace runnel {
namespace {

TEST(Heap, TakesBackWhatAnotherThreadAllocated) {
  constexpr int64_t kBytes = 4 << 20;
  Buffer buffer;
  std::thread([&] {
    // Once it has freed a larger block, malloc takes such ones from the thread's heap.
    buffer = Buffer(DType::kUint8, 4 * kBytes);
    buffer = Buffer();
    buffer = Buffer(DType::kUint8, kBytes);
    std::memset(buffer.data(), 1, kBytes);
  }).join();
  char* middle = static_cast<char*>(buffer.data()) + kBytes / 2;
  char* page = middle - reinterpret_cast<uintptr_t>(middle) % getpagesize();
  const auto is_resident = [&] {
    unsigned char state = 0;
    return mincore(page, 1, &state) == 0 && (state & 1) != 0;
  };
  ASSERT_TRUE(is_resident());
  {
    const ReturningMemory returning_memory;
    buffer = Buffer();
  }
  EXPECT_FALSE(is_resident());
}

}  // namespace
}  // namespace runnel
