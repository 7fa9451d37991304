#pragma once

#include <map>
#include <memory>
#include <string_view>

#include "cuda/step.h"

namespace runnel::cuda {

// The code of a step, compiled by NVRTC and loaded.
class Kernel {
 public:
  // One for each step; null for a library's. The process keeps those that it has compiled.
  static std::vector<std::shared_ptr<const Kernel>> Compile(const Context& context,
                                                            std::span<const Step> steps);

  Kernel(const std::string& source, const std::string& name, int capability);

  // If it `follows` another kernel, it may start before that ends. If it is also `early`, it need
  // not wait for that.
  void Launch(const Context& context, const Step& step, cudaStream_t stream, Addresses addresses,
              bool follows, bool early) const;

 private:
  Owned<cudaLibrary_t, cudaLibraryUnload> library_;
  cudaKernel_t kernel_ = nullptr;
};

// The files of the folder kernels, by name.
const std::map<std::string_view, const char*>& KernelFiles();

}  // namespace runnel::cuda
