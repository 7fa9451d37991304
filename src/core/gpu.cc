#include "core/gpu.h"

#include <dlfcn.h>
#include <unistd.h>

#include "core/thread_pool.h"

namespace runnel::gpu {
namespace {

Backend* LoadPlugin() {
  void* plugin = dlopen("librunnel-cuda.so", RTLD_NOW);
  void* open = plugin ? dlsym(plugin, "Runnel_OpenGpuBackend") : nullptr;
  if (open == nullptr) {
    Fail(Code::kFailedPrecondition,
         "cannot load the CUDA plug-in ({}); build it with `make cuda`, and keep it beside the "
         "library",
         dlerror());
  }
  return reinterpret_cast<decltype(&Runnel_OpenGpuBackend)>(open)(
      Backend::kVersion, [](int64_t count, double nanoseconds, RangeBody body) {
        ParallelFor(count, nanoseconds, body);
      });
}

struct Loaded {
  // Never destroyed: tensors may outlive static destructors.
  static const Loaded& Get() {
    static const Loaded* const loaded = new Loaded;
    return *loaded;
  }

  Loaded() {
    // Without a driver, the plug-in's own libraries are not worth their loading time.
    status = dlopen("libcuda.so.1", RTLD_LAZY)
                 ? Catching([this] { backend = LoadPlugin(); })
                 : Status(Code::kFailedPrecondition,
                          fmt::format("there is no NVIDIA driver ({})", dlerror()));
  }

  pid_t process = getpid();
  Backend* backend = nullptr;
  Status status;
};

}  // namespace

Backend* FindBackend() {
  const Loaded& loaded = Loaded::Get();
  return loaded.backend && loaded.process == getpid() ? loaded.backend : nullptr;
}

Backend& GetBackend() {
  ThrowIfError(Loaded::Get().status);
  Backend* backend = FindBackend();
  if (!backend) Fail(Code::kFailedPrecondition, "a child of fork() cannot use its parent's GPUs");
  return *backend;
}

Tensor AllocateOn(Device& device, DType dtype, const Shape& shape) {
  std::shared_ptr<void> memory = device.Allocate(MultiplyDims(shape.count(), ElementSize(dtype)));
  void* data = memory.get();
  return Tensor::OnGpu(dtype, shape, data, Buffer(data, [memory = std::move(memory)] {}));
}

Tensor CopyTo(Device& device, const Tensor& tensor) {
  Tensor copy = AllocateOn(device, tensor.dtype(), tensor.shape());
  GetBackend().Copy(copy.data(), tensor.data(), tensor.bytes());
  return copy;
}

}  // namespace runnel::gpu
