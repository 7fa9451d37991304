// Each turns a status of one of NVIDIA's libraries into an Error, which names the place of the
// call.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <cusolverDn.h>
#include <nvrtc.h>

#include <memory>
#include <type_traits>

namespace runnel::cuda {

struct Caller {
  Caller(const char* function = __builtin_FUNCTION()) : function(function) {}

  const char* function;
};

void Check(cudaError_t status, Caller caller = {});
void Check(nvrtcResult status, Caller caller = {});
void Check(cublasStatus_t status, Caller caller = {});
void Check(cudnnStatus_t status, Caller caller = {});
void Check(cusolverStatus_t status, Caller caller = {});

// Owns a handle. A failure to destroy it means that the process or the driver is ending, and that
// what it held is gone anyway.
template <class Handle, auto kDestroy>
class Owned {
 public:
  Handle get() const { return handle_.get(); }
  operator Handle() const { return get(); }

  // Calls create(&handle, arguments...).
  template <class Create, class... Arguments>
  static Owned Make(Create create, Arguments... arguments) {
    Handle handle = nullptr;
    Check(create(&handle, arguments...));
    Owned owned;
    owned.handle_.reset(handle);
    return owned;
  }

 private:
  struct Destroy {
    void operator()(Handle handle) const { kDestroy(handle); }
  };

  std::unique_ptr<std::remove_pointer_t<Handle>, Destroy> handle_;
};

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

// Makes a card this thread's current one, and then gives the host its own back.
class CardScope {
 public:
  explicit CardScope(int card);
  CardScope(const CardScope&) = delete;
  CardScope& operator=(const CardScope&) = delete;
  ~CardScope();

 private:
  int card_, saved_ = 0;
};

}  // namespace runnel::cuda
