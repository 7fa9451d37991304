#include "cuda/context.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace runnel::cuda {
namespace {

// Long enough for the bus to reach its full rate, and short enough for it to start soon.
constexpr int64_t kChunkBytes = 4 << 20;

int AttributeOf(int card, cudaDeviceAttr attribute) {
  int value = 0;
  Check(cudaDeviceGetAttribute(&value, attribute, card));
  return value;
}

}  // namespace

Card::Card(int index)
    : capability(10 * AttributeOf(index, cudaDevAttrComputeCapabilityMajor) +
                 AttributeOf(index, cudaDevAttrComputeCapabilityMinor)),
      processors(AttributeOf(index, cudaDevAttrMultiProcessorCount)),
      shared_bytes(AttributeOf(index, cudaDevAttrMaxSharedMemoryPerBlockOptin)) {
  cudaDeviceProp properties;
  Check(cudaGetDeviceProperties(&properties, index));
  memory = static_cast<int64_t>(properties.totalGlobalMem);
}

Context::Context(const Card& card, const gpu::DeviceOptions& options,
                 std::shared_ptr<Memory> memory, gpu::Backend::Parallel parallel)
    : card(card),
      options(options),
      memory(std::move(memory)),
      parallel(parallel),
      stream(Stream::Make(cudaStreamCreateWithFlags, cudaStreamNonBlocking)),
      faulted_(this->memory->Allocate(sizeof(int))),
      fault_(Pinned::Make(cudaHostAlloc, 2 * sizeof(int64_t), cudaHostAllocMapped)) {
  fault()[0] = 0;
  Check(cudaMemsetAsync(faulted(), 0, sizeof(int), stream));
}

char* Context::Arena(int64_t bytes) {
  if (bytes > arena_bytes_) {
    arena_bytes_ = 0;
    arena_ = nullptr;
    memory->Trim();
    arena_ = memory->Allocate(bytes);
    arena_bytes_ = bytes;
  }
  return static_cast<char*>(arena_.get());
}

char* Context::Staging(int64_t bytes) {
  if (bytes > staging_bytes_) {
    const size_t size = std::bit_ceil(static_cast<size_t>(bytes));
    staging_ = Pinned::Make(cudaHostAlloc, size, cudaHostAllocMapped);
    staging_bytes_ = static_cast<int64_t>(size);
  }
  return static_cast<char*>(staging_.get());
}

void Context::CopyOnHost(void* to, const void* from, int64_t bytes) const {
  constexpr int64_t kPiece = 32 << 10;
  constexpr double kBytesPerNanosecond = 10;
  parallel(CeilDiv(bytes, kPiece), static_cast<double>(bytes) / kBytesPerNanosecond,
           [&](int64_t begin, int64_t end) {
             std::memcpy(static_cast<char*>(to) + begin * kPiece,
                         static_cast<const char*>(from) + begin * kPiece,
                         std::min(bytes, end * kPiece) - begin * kPiece);
           });
}

Context::Lock& Context::LockFor(int64_t offset) {
  Lock& lock = locks_[offset / kChunkBytes % 2];
  if (!lock.emptied) {
    lock = {Pinned::Make(cudaHostAlloc, kChunkBytes, cudaHostAllocDefault),
            Event::Make(cudaEventCreateWithFlags, cudaEventDisableTiming)};
  }
  return lock;
}

void Context::Upload(void* to, const void* from, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += kChunkBytes) {
    const int64_t size = std::min(kChunkBytes, bytes - done);
    const Lock& lock = LockFor(done);
    Check(cudaEventSynchronize(lock.emptied));
    CopyOnHost(lock.chamber, static_cast<const char*>(from) + done, size);
    Check(cudaMemcpyAsync(static_cast<char*>(to) + done, lock.chamber, size, cudaMemcpyHostToDevice,
                          stream));
    Check(cudaEventRecord(lock.emptied, stream));
  }
}

void Context::Download(void* to, const void* from, int64_t bytes) {
  const auto size_at = [&](int64_t offset) { return std::min(kChunkBytes, bytes - offset); };
  for (int64_t done = -kChunkBytes; done < bytes; done += kChunkBytes) {
    if (const int64_t next = done + kChunkBytes; next < bytes) {
      const Lock& lock = LockFor(next);
      Check(cudaMemcpyAsync(lock.chamber, static_cast<const char*>(from) + next, size_at(next),
                            cudaMemcpyDeviceToHost, stream));
      Check(cudaEventRecord(lock.emptied, stream));
    }
    if (done < 0) continue;
    Check(cudaEventSynchronize(LockFor(done).emptied));
    CopyOnHost(static_cast<char*>(to) + done, LockFor(done).chamber, size_at(done));
  }
}

std::shared_ptr<void> Context::Constant(const void* data, int64_t bytes) {
  if (constants_.size() >= next_sweep_) {
    std::erase_if(constants_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * constants_.size() + 16;
  }
  std::weak_ptr<void>& entry = constants_[{data, bytes}];
  std::shared_ptr<void> copy = entry.lock();
  if (!copy) {
    copy = memory->Allocate(bytes);
    Copy(copy.get(), data, bytes);
    entry = copy;
  }
  return copy;
}

cublasLtHandle_t Context::blas_lt() {
  if (!blas_lt_) blas_lt_ = decltype(blas_lt_)::Make(cublasLtCreate);
  return blas_lt_;
}

cublasHandle_t Context::blas(cudaStream_t on) {
  if (!blas_) blas_ = decltype(blas_)::Make(cublasCreate);
  Check(cublasSetStream(blas_, on));
  return blas_;
}

cudnnHandle_t Context::dnn(cudaStream_t on) {
  if (!dnn_) dnn_ = decltype(dnn_)::Make(cudnnCreate);
  Check(cudnnSetStream(dnn_, on));
  return dnn_;
}

cusolverDnHandle_t Context::solver(cudaStream_t on) {
  if (!solver_) solver_ = decltype(solver_)::Make(cusolverDnCreate);
  Check(cusolverDnSetStream(solver_, on));
  return solver_;
}

}  // namespace runnel::cuda
