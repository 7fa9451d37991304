#include "cuda/kernel.h"

#include <algorithm>

namespace runnel::cuda {
namespace {

// Past so many, those that no program uses are dropped.
constexpr size_t kMostKept = 4096;
constexpr double kCompileNanoseconds = 1e8;

void DestroyProgram(nvrtcProgram program) { nvrtcDestroyProgram(&program); }

std::string CompileToMachineCode(const std::string& source, int capability) {
  std::vector<const char*> names, texts;
  for (const auto& [name, text] : KernelFiles()) {
    names.push_back(name.data());
    texts.push_back(text);
  }
  const auto program = Owned<nvrtcProgram, DestroyProgram>::Make(
      nvrtcCreateProgram, source.c_str(), "kernel.cu", static_cast<int>(names.size()), texts.data(),
      names.data());
  const std::string target = fmt::format("-arch=sm_{}", capability);
  // As on the CPU, denormals are flushed, and a product is fused with a sum only where that is
  // written.
  const char* options[] = {target.c_str(), "-std=c++20",  "-default-device",
                           "-ftz=true",    "-fmad=false", "-w"};
  const nvrtcResult status = nvrtcCompileProgram(program, std::size(options), options);
  size_t size = 0;
  if (status == NVRTC_ERROR_COMPILATION) {
    Check(nvrtcGetProgramLogSize(program, &size));
    std::string log(size, '\0');
    Check(nvrtcGetProgramLog(program, log.data()));
    Fail(Code::kInternal, "NVRTC cannot compile a kernel: {}", log.c_str());
  }
  Check(status);
  Check(nvrtcGetCUBINSize(program, &size));
  std::string code(size, '\0');
  Check(nvrtcGetCUBIN(program, code.data()));
  return code;
}

struct Cache {
  // Never destroyed: the driver may end before static destructors run.
  static Cache& Get() {
    static Cache* const cache = new Cache;
    return *cache;
  }

  std::mutex mutex;
  std::map<std::pair<int, std::string>, std::shared_ptr<const Kernel>>
      kernels;  // By card and source.
};

}  // namespace

Kernel::Kernel(const std::string& source, const std::string& name, int capability) {
  const std::string code = CompileToMachineCode(source, capability);
  library_ = decltype(library_)::Make(cudaLibraryLoadData, code.data(), nullptr, nullptr, 0,
                                      nullptr, nullptr, 0);
  Check(cudaLibraryGetKernel(&kernel_, library_, name.c_str()));
}

std::vector<std::shared_ptr<const Kernel>> Kernel::Compile(const Context& context,
                                                           std::span<const Step> steps) {
  using Key = std::pair<int, std::string>;
  const int card = context.options.card;
  std::map<Key, std::shared_ptr<const Kernel>> own;
  std::vector<const std::shared_ptr<const Kernel>*> of_steps;
  std::vector<std::pair<decltype(own)::iterator, const Step*>> missing;
  Cache& cache = Cache::Get();
  std::unique_lock lock(cache.mutex);
  for (const Step& step : steps) {
    const auto [entry, fresh] =
        own.try_emplace({card, step.library ? ""
                                            : fmt::format("constexpr int kAddresses = {};\n{}",
                                                          step.uses.size(), step.source)});
    of_steps.push_back(&entry->second);
    if (!fresh || step.library) continue;
    const auto kept = cache.kernels.find(entry->first);
    kept == cache.kernels.end() ? void(missing.emplace_back(entry, &step))
                                : void(entry->second = kept->second);
  }
  lock.unlock();

  context.parallel(
      std::ssize(missing), kCompileNanoseconds * static_cast<double>(missing.size()),
      [&](int64_t begin, int64_t end) {
        const CardScope scope(card);
        for (const auto& [entry, step] : std::span(missing).subspan(begin, end - begin)) {
          const auto kernel =
              std::make_shared<Kernel>(entry->first.second, step->name, context.card.capability);
          Check(cudaKernelSetAttributeForDevice(kernel->kernel_,
                                                cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                step->shared_bytes, card));
          // Kernels that divide a processor's memory differently cannot run on it together.
          Check(cudaKernelSetAttributeForDevice(kernel->kernel_,
                                                cudaFuncAttributePreferredSharedMemoryCarveout,
                                                cudaSharedmemCarveoutMaxShared, card));
          entry->second = kernel;
        }
      });

  lock.lock();
  if (cache.kernels.size() > kMostKept)
    std::erase_if(cache.kernels, [](const auto& entry) { return entry.second.use_count() == 1; });
  for (const auto& [entry, step] : missing) cache.kernels.insert(*entry);
  std::vector<std::shared_ptr<const Kernel>> kernels;
  for (const auto* kernel : of_steps) kernels.push_back(*kernel);
  return kernels;
}

void Kernel::Launch(const Context& context, const Step& step, cudaStream_t stream,
                    Addresses addresses, bool follows, bool early) const {
  // The Arguments of kernels/common.cuh.
  std::vector<uint64_t> words = {reinterpret_cast<uint64_t>(context.faulted()),
                                 reinterpret_cast<uint64_t>(context.fault()),
                                 static_cast<uint64_t>(step.operation) | uint64_t{early} << 32};
  for (void* address : addresses) words.push_back(reinterpret_cast<uint64_t>(address));
  cudaLaunchAttribute attributes[2] = {};
  cudaLaunchConfig_t config = {.gridDim = dim3(step.blocks, step.rows),
                               .blockDim = dim3(step.threads),
                               .dynamicSmemBytes = static_cast<size_t>(step.shared_bytes),
                               .stream = stream,
                               .attrs = attributes};
  if (follows && context.card.has_clusters()) {
    attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (step.cluster > 1) {
    attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
    attributes[config.numAttrs++].val.clusterDim = {static_cast<unsigned>(step.cluster), 1, 1};
  }
  void* arguments = words.data();
  Check(cudaLaunchKernelExC(&config, kernel_, &arguments));
}

}  // namespace runnel::cuda
