#include "core/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "core/shape.h"

namespace runnel {
namespace {

// Far above any machine's memory, and low enough that sums of sizes cannot overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 46;

// Huge pages make the first touch of a large buffer several times cheaper, and spare the TLB.
void PreferHugePages(void* data, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, data, bytes)) {
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace

Buffer::Buffer(DType dtype, int64_t count) {
  const int64_t element = ElementSize(dtype);
  Require(element > 0, "a tensor cannot have the type {}", dtype);
  const bool sane = count >= 0 && count <= kMaxBytes / element;
  const size_t bytes = sane ? count * element : 0;
  size_t room = bytes + kAlignment;
  void* block = sane ? std::malloc(sizeof(Header) + room) : nullptr;
  if (block == nullptr) {
    Fail(Code::kResourceExhausted, "out of memory for {} elements of {}", count, dtype);
  }
  void* data = static_cast<Header*>(block) + 1;
  std::align(kAlignment, bytes, data, room);
  header_ = new (block) Header{1, dtype, count, data, nullptr};
  PreferHugePages(data, bytes);
  if (dtype == DType::kString)
    std::uninitialized_value_construct_n(static_cast<TString*>(data), count);
  if (IsHandle(dtype)) std::uninitialized_value_construct_n(static_cast<Handle*>(data), count);
}

Buffer::Buffer(void* data, std::function<void()> release) : Buffer(DType::kUint8, 0) {
  header_->data = data;
  header_->release = std::move(release);
}

void Buffer::Release() {
  // The plain load spares the common sole owner an atomic write.
  if (header_->references.load(std::memory_order_acquire) > 1 &&
      header_->references.fetch_sub(1, std::memory_order_acq_rel) > 1) {
    return;
  }
  if (header_->dtype == DType::kString)
    std::destroy_n(static_cast<TString*>(data()), header_->count);
  if (IsHandle(header_->dtype)) std::destroy_n(static_cast<Handle*>(data()), header_->count);
  if (header_->release) header_->release();
  std::destroy_at(header_);
  std::free(header_);
}

Scratch& Scratch::OfThread() {
  thread_local Scratch scratch;
  return scratch;
}

}  // namespace runnel
