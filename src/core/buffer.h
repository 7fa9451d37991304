#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/dtype.h"
#include "runnel/buffer.h"

namespace runnel {

// A cache line, and the widest vector.
inline constexpr int64_t kAlignment = 64;

// A row stride for `elements`: an odd number of cache lines, so that a column spreads over the
// cache's sets.
template <class T>
constexpr int64_t OddLineStride(int64_t elements) {
  constexpr int64_t kLine = kAlignment / sizeof(T);
  return ((elements + kLine - 1) / kLine | 1) * kLine;
}

// Memory that a kernel needs only while it runs. It grows and is never shrunk.
class Scratch {
 public:
  // Aligned room for `count` elements, valid until the next call.
  template <class T>
  T* Get(int64_t count) {
    const int64_t bytes = count * static_cast<int64_t>(sizeof(T));
    if (bytes > size_ || !buffer_) {
      buffer_ = {};
      buffer_ = Buffer(DType::kUint8, bytes);
      size_ = bytes;
    }
    return static_cast<T*>(buffer_.data());
  }

  // The calling thread's own, for use within one task of a ParallelFor().
  static Scratch& OfThread();

 private:
  Buffer buffer_;
  int64_t size_ = 0;
};

// Keeps the blocks that buffers give up and hands them out again, so that a run which repeats stops
// calling malloc. It serves the thread that holds its Use.
class BufferPool {
 public:
  class Use {
   public:
    explicit Use(BufferPool& pool);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    BufferPool* saved_;
  };

  BufferPool() { blocks_.reserve(kMostBlocks); }
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

 private:
  friend class Buffer;
  static constexpr size_t kMostBlocks = 1024;

  // Sizes are rounded up to a power of two, so that shapes which vary find blocks too.
  void* Take(size_t& bytes);
  void Give(void* block, size_t bytes);

  std::vector<std::pair<void*, size_t>> blocks_;
};

}  // namespace runnel
