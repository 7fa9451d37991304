#include "cuda/check.h"

#include "core/error.h"

namespace runnel::cuda {
namespace {

[[noreturn]] void FailIn(Caller caller, bool out_of_memory, std::string_view library,
                         std::string_view text) {
  cudaGetLastError();  // The host, which may share the runtime library, must not find it later.
  if (out_of_memory)
    Fail(Code::kResourceExhausted, "the GPU is out of memory ({}: {})", library, text);
  Fail(Code::kInternal, "{} failed in {}(): {}", library, caller.function, text);
}

}  // namespace

void Check(cudaError_t status, Caller caller) {
  if (status != cudaSuccess)
    FailIn(caller, status == cudaErrorMemoryAllocation, "CUDA", cudaGetErrorString(status));
}

void Check(nvrtcResult status, Caller caller) {
  if (status != NVRTC_SUCCESS)
    FailIn(caller, status == NVRTC_ERROR_OUT_OF_MEMORY, "NVRTC", nvrtcGetErrorString(status));
}

void Check(cublasStatus_t status, Caller caller) {
  if (status != CUBLAS_STATUS_SUCCESS)
    FailIn(caller, status == CUBLAS_STATUS_ALLOC_FAILED, "cuBLAS", cublasGetStatusString(status));
}

void Check(cudnnStatus_t status, Caller caller) {
  if (status != CUDNN_STATUS_SUCCESS)
    FailIn(caller, status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, "cuDNN",
           cudnnGetErrorString(status));
}

void Check(cusolverStatus_t status, Caller caller) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    FailIn(caller, status == CUSOLVER_STATUS_ALLOC_FAILED, "cuSOLVER",
           fmt::format("status {}", static_cast<int>(status)));
}

CardScope::CardScope(int card) : card_(card) {
  Check(cudaGetDevice(&saved_));
  Check(cudaSetDevice(card));
}

CardScope::~CardScope() {
  if (saved_ != card_) cudaSetDevice(saved_);
}

}  // namespace runnel::cuda
