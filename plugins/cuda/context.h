#pragma once

#include <cublasLt.h>

#include <map>
#include <memory>
#include <mutex>

#include "core/gpu.h"
#include "cuda/check.h"
#include "cuda/memory.h"

namespace runnel::cuda {

struct Card {
  explicit Card(int index);

  bool has_clusters() const { return capability >= 90; }

  int capability;  // As in "sm_90".
  int processors;
  int shared_bytes;  // The most that a block can have.
  int64_t memory;
};

// What the programs of one device share. They run one at a time, and whoever uses this holds
// `mutex` and a CardScope.
class Context {
 public:
  Context(const Card& card, const gpu::DeviceOptions& options, std::shared_ptr<Memory> memory,
          gpu::Backend::Parallel parallel);

  // Valid until the next call. The first is on the device, and the second in the host's pinned
  // memory, where kernels can reach it.
  char* Arena(int64_t bytes);
  char* Staging(int64_t bytes);

  // On the stream. An upload may still be under way when it returns.
  void Upload(void* to, const void* from, int64_t bytes);
  void Download(void* to, const void* from, int64_t bytes);
  // On all the threads that the run may use.
  void CopyOnHost(void* to, const void* from, int64_t bytes) const;

  // The copy of a constant, which all programs that hold its original share.
  std::shared_ptr<void> Constant(const void* data, int64_t bytes);

  // Each is made at first need.
  cublasLtHandle_t blas_lt();
  cublasHandle_t blas(cudaStream_t on);
  cudnnHandle_t dnn(cudaStream_t on);
  cusolverDnHandle_t solver(cudaStream_t on);

  const Card card;
  const gpu::DeviceOptions options;
  const std::shared_ptr<Memory> memory;
  const gpu::Backend::Parallel parallel;
  std::mutex mutex;
  const Stream stream;
  // As in the kernels' Arguments.
  int* faulted() const { return static_cast<int*>(faulted_.get()); }
  int64_t* fault() const { return static_cast<int64_t*>(fault_.get()); }

 private:
  using Pinned = Owned<void*, cudaFreeHost>;
  // Large transfers pass through two of these in turn, so that the host and the bus copy at once.
  struct Lock {
    Pinned chamber;
    Event emptied;
  };

  Lock& LockFor(int64_t offset);

  std::shared_ptr<void> faulted_, arena_;
  Pinned fault_, staging_;
  int64_t arena_bytes_ = 0, staging_bytes_ = 0;
  Lock locks_[2];
  std::map<std::pair<const void*, int64_t>, std::weak_ptr<void>> constants_;
  size_t next_sweep_ = 0;
  Owned<cublasLtHandle_t, cublasLtDestroy> blas_lt_;
  Owned<cublasHandle_t, cublasDestroy> blas_;
  Owned<cudnnHandle_t, cudnnDestroy> dnn_;
  Owned<cusolverDnHandle_t, cusolverDnDestroy> solver_;
};

}  // namespace runnel::cuda
