#include "cuda/memory.h"

#include <algorithm>
#include <bit>

#include "core/shape.h"
#include "cuda/check.h"

namespace runnel::cuda {
namespace {

// Sixteen sizes to each power of two, so that shapes which vary find kept blocks too.
int64_t BlockSize(int64_t bytes) {
  constexpr int64_t kLeast = 256;
  const auto grain = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes))) / 16;
  return RoundUp(std::max<int64_t>(bytes, 1), std::max(grain, kLeast));
}

}  // namespace

std::shared_ptr<void> Memory::Allocate(int64_t bytes) {
  const int64_t size = bytes > limit_ ? bytes : BlockSize(bytes);
  return {Take(size),
          [memory = shared_from_this(), size](void* block) { memory->Give(block, size); }};
}

void* Memory::Take(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  void* block = nullptr;
  if (const auto kept = kept_.upper_bound(bytes);
      kept != kept_.begin() && std::prev(kept)->first == bytes) {
    block = kept_.extract(std::prev(kept)).mapped();
    kept_bytes_ -= bytes;
  } else {
    const CardScope scope(card_);
    const auto take = [&] {
      if (bytes > limit_ - used_bytes_ - kept_bytes_) return false;
      const cudaError_t status = cudaMalloc(&block, bytes);
      status == cudaErrorMemoryAllocation ? void(cudaGetLastError()) : Check(status);
      return status == cudaSuccess;
    };
    if (kept_bytes_ > most_used_bytes_ || !take()) {
      FreeKept();
      if (!take()) {
        Fail(Code::kResourceExhausted,
             "GPU {} is out of memory for {} bytes; this device holds {} already, and may hold {}",
             card_, bytes, used_bytes_, limit_);
      }
    }
  }
  most_used_bytes_ = std::max(most_used_bytes_, used_bytes_ += bytes);
  return block;
}

void Memory::Give(void* block, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  used_bytes_ -= bytes;
  kept_bytes_ += bytes;
  kept_.emplace(bytes, block);
  if (closed_) FreeKept();
}

// A failure is ignored for the same reason as in Owned.
void Memory::FreeKept() {
  if (kept_.empty()) return;
  Catching([&] {
    const CardScope scope(card_);
    for (const auto& [bytes, block] : kept_) cudaFree(block);
  }).IgnoreError();
  kept_.clear();
  kept_bytes_ = 0;
}

void Memory::Trim() {
  const std::lock_guard lock(mutex_);
  FreeKept();
}

void Memory::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  FreeKept();
}

int CardOf(const void* address) {
  cudaPointerAttributes attributes;
  Check(cudaPointerGetAttributes(&attributes, address));
  const bool on_card =
      attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
  return on_card ? attributes.device : -1;
}

void Copy(void* to, const void* from, int64_t bytes) {
  if (bytes == 0) return;
  const int target = CardOf(to), source = CardOf(from);
  const CardScope scope(std::max(target < 0 ? source : target, 0));
  if (int direct = 0; source >= 0 && target >= 0 && source != target) {
    // Otherwise the driver copies by way of the host.
    Check(cudaDeviceCanAccessPeer(&direct, target, source));
    const cudaError_t status = direct ? cudaDeviceEnablePeerAccess(source, 0) : cudaSuccess;
    status == cudaErrorPeerAccessAlreadyEnabled ? void(cudaGetLastError()) : Check(status);
  }
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread));
  Check(cudaStreamSynchronize(cudaStreamPerThread));
}

}  // namespace runnel::cuda
