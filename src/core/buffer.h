#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "core/dtype.h"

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

// A counted reference to memory.
class Buffer {
 public:
  Buffer() = default;
  // Aligned room for `count` elements. Plain ones are left uninitialised.
  Buffer(DType dtype, int64_t count);
  // Someone else's memory; `release` runs when the last reference goes.
  Buffer(void* data, std::function<void()> release);

  Buffer(const Buffer& other) : header_(other.header_) {
    if (header_) header_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Buffer() {
    if (header_) Release();
  }

  explicit operator bool() const { return header_ != nullptr; }
  void* data() const { return header_->data; }
  // Whether no one else can see this memory.
  bool unique() const {
    return header_ && !header_->release && header_->references.load(std::memory_order_acquire) == 1;
  }

 private:
  struct Header {
    std::atomic<int32_t> references;
    DType dtype;
    int64_t count;
    void* data;
    std::function<void()> release;
  };

  void Release();

  Header* header_ = nullptr;
};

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

}  // namespace runnel
