#include "core/weight_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

namespace runnel {
namespace {

// Address space: a page costs memory only once it is written.
constexpr int64_t kSlabBytes = 64 << 20;
// Smaller weights are quick to fetch, and larger ones fill huge pages by themselves.
constexpr int64_t kLeastBytes = 16 << 10;
constexpr int64_t kMostBytes = kSlabBytes / 2;
// A first slab starts with small pages, so that a small model does not pay for a whole huge one.
constexpr int64_t kSmallPageBytes = 2 << 20;

// Hands out memory in order, and never twice.
class Slab {
 public:
  explicit Slab(bool first)
      : start_(static_cast<char*>(mmap(nullptr, kSlabBytes, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (start_ == MAP_FAILED) Fail(Code::kResourceExhausted, "out of memory for packed weights");
    const int64_t small = first ? kSmallPageBytes : 0;
    madvise(start_ + small, kSlabBytes - small, MADV_HUGEPAGE);
  }
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  ~Slab() { munmap(start_, kSlabBytes); }

  bool Fits(int64_t bytes) const { return used_ + bytes <= kSlabBytes; }
  void* Take(int64_t bytes) {
    return start_ + std::exchange(used_, RoundUp(used_ + bytes, kAlignment));
  }

 private:
  char* start_;
  int64_t used_ = 0;
};

// Returns the whole pages within a part of a slab, which the other parts may outlive.
void Discard(void* data, size_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, data, bytes)) madvise(data, bytes / page * page, MADV_DONTNEED);
}

}  // namespace

Tensor AllocateWeights(DType dtype, int64_t count) {
  const int64_t bytes = MultiplyDims(count, ElementSize(dtype));
  if (bytes < kLeastBytes || bytes > kMostBytes) return {dtype, {count}};
  thread_local std::weak_ptr<Slab> current;
  std::shared_ptr<Slab> slab = current.lock();
  if (!slab || !slab->Fits(bytes)) current = slab = std::make_shared<Slab>(slab == nullptr);
  void* data = slab->Take(bytes);
  return {dtype, {count}, data, Buffer(data, [slab, data, bytes] { Discard(data, bytes); })};
}

}  // namespace runnel
