#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include "runnel/types.h"

namespace runnel {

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
    size_t room;  // The size of the block that this heads.
    int64_t count;
    void* data;
    std::function<void()> release;
  };

  void Release();

  Header* header_ = nullptr;
};

}  // namespace runnel
