#include "core/buffer.h"

#include <malloc.h>
#include <sys/mman.h>

#include <bit>
#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <new>

#include "core/cpu.h"
#include "core/heap.h"
#include "core/shape.h"

namespace runnel {
namespace {

// Up to this size, the machine is not asked how much memory it has.
constexpr int64_t kModestBytes = 64 << 20;

// For the whole units in a block.
void Advise(void* data, size_t bytes, size_t unit, int advice) {
  if (std::align(unit, unit, data, bytes)) madvise(data, bytes / unit * unit, advice);
}

// Huge pages make the first touch of a large buffer several times cheaper, and spare the TLB.
void PreferHugePages(void* data, size_t bytes) { Advise(data, bytes, 2 << 20, MADV_HUGEPAGE); }

// No system's pages are larger than this unit.
void DropPages(void* data, size_t bytes) { Advise(data, bytes, 64 << 10, MADV_DONTNEED); }

constinit thread_local BufferPool* pool_in_use = nullptr;
constinit thread_local bool returning_memory = false;

constexpr size_t kLargeBytes = 256 << 10;
std::atomic<bool> freed_large = false;

// The large blocks that were freed last. Whoever finds it in use goes to the allocator instead.
class Recycler {
 public:
  void* Take(size_t bytes) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      const auto found = std::ranges::find(blocks_, bytes, &Block::second);
      if (found != blocks_.end()) {
        void* block = found->first;
        bytes_ -= bytes;
        blocks_.erase(found);
        return block;
      }
    }
    return std::malloc(bytes);
  }

  void Give(void* block, size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return std::free(block);
    blocks_.emplace_front(block, bytes);
    bytes_ += bytes;
    Shrink(kMostBytes);
  }

  void Clear() {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) Shrink(0);
  }

 private:
  using Block = std::pair<void*, size_t>;
  static constexpr size_t kMostBytes = 256 << 20;

  void Shrink(size_t most) {
    for (; bytes_ > most; blocks_.pop_back()) {
      std::free(blocks_.back().first);
      bytes_ -= blocks_.back().second;
    }
  }

  std::mutex mutex_;
  std::deque<Block> blocks_;
  size_t bytes_ = 0;
};

std::atomic<Recycler*> recycler = nullptr;

Recycler* RecyclerFor(size_t bytes) { return bytes >= kLargeBytes ? recycler.load() : nullptr; }

void* Allocate(size_t bytes) {
  Recycler* large = RecyclerFor(bytes);
  return large ? large->Take(bytes) : std::malloc(bytes);
}

void Free(void* block, size_t bytes) {
  if (bytes >= kLargeBytes && returning_memory) DropPages(block, bytes);
  Recycler* large = RecyclerFor(bytes);
  large ? large->Give(block, bytes) : std::free(block);
}

}  // namespace

void RecycleLargeBuffers() {
  static auto* const kept = new Recycler;
  recycler = kept;
}

void ReturnFreedMemory() {
  if (Recycler* large = recycler) large->Clear();
  if (freed_large.exchange(false, std::memory_order_relaxed)) malloc_trim(0);
}

ReturningMemory::ReturningMemory() : saved_(std::exchange(returning_memory, true)) {}

ReturningMemory::~ReturningMemory() {
  returning_memory = saved_;
  ReturnFreedMemory();
}

BufferPool::Use::Use(BufferPool& pool) : saved_(std::exchange(pool_in_use, &pool)) {}

BufferPool::Use::~Use() { pool_in_use = saved_; }

BufferPool::~BufferPool() {
  for (const auto& [block, bytes] : blocks_) std::free(block);
}

void* BufferPool::Take(size_t& bytes) {
  bytes = std::bit_ceil(bytes);
  for (auto kept = blocks_.rbegin(); kept != blocks_.rend(); ++kept) {
    if (kept->second != bytes) continue;
    void* block = std::exchange(*kept, blocks_.back()).first;
    blocks_.pop_back();
    return block;
  }
  return std::malloc(bytes);
}

void BufferPool::Give(void* block, size_t bytes) {
  if (blocks_.size() == kMostBlocks || !std::has_single_bit(bytes)) return std::free(block);
  blocks_.emplace_back(block, bytes);
}

Buffer::Buffer(DType dtype, int64_t count) {
  const int64_t element = ElementSize(dtype);
  Require(element > 0, "a tensor cannot have the type {}", dtype);
  // The system may grant more than it has, and then kill the process that uses it.
  if (count < 0 || (count > kModestBytes / element && count > UsableMemory() / element)) {
    Fail(Code::kResourceExhausted, "{} elements of {} exceed this machine's memory, {} bytes",
         count, dtype, UsableMemory());
  }
  const size_t bytes = count * element;
  size_t room = bytes + kAlignment;
  size_t total = sizeof(Header) + room;
  void* block = pool_in_use ? pool_in_use->Take(total) : Allocate(total);
  if (block == nullptr) {
    Fail(Code::kResourceExhausted, "out of memory for {} elements of {}", count, dtype);
  }
  void* data = static_cast<Header*>(block) + 1;
  std::align(kAlignment, bytes, data, room);
  header_ = new (block) Header{1, dtype, total, count, data, nullptr};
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
  const size_t total = header_->room;
  if (total >= kLargeBytes) freed_large.store(true, std::memory_order_relaxed);
  std::destroy_at(header_);
  pool_in_use ? pool_in_use->Give(header_, total) : Free(header_, total);
}

Scratch& Scratch::OfThread() {
  thread_local Scratch scratch;
  return scratch;
}

}  // namespace runnel
