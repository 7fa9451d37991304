// The plug-in's side of core/gpu.h.
#include "cuda/executable.h"
#include "cuda/formulas.h"

namespace runnel::cuda {
namespace {

// The kernels need its asynchronous copies and its TF32.
constexpr int kOldestCapability = 80;

class Device : public gpu::Device {
 public:
  Device(const Card& card, const gpu::DeviceOptions& options, gpu::Backend::Parallel parallel)
      : card_(card),
        options_(options),
        parallel_(parallel),
        memory_(std::make_shared<Memory>(options.card, options.memory_limit)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() override {
    memory_->Close();
    if (!context_) return;
    Catching([&] {
      const CardScope scope(card());
      context_ = nullptr;
    }).IgnoreError();
  }

  int card() const override { return options_.card; }
  std::shared_ptr<void> Allocate(int64_t bytes) override { return memory_->Allocate(bytes); }

  std::unique_ptr<gpu::Executable> Compile(gpu::Program program) override {
    const CardScope scope(card());
    std::call_once(opened_, [&] {
      context_ = std::make_unique<Context>(card_, options_, memory_, parallel_);
    });
    return MakeExecutable(*context_, std::move(program));
  }

 private:
  const Card card_;
  const gpu::DeviceOptions options_;
  const gpu::Backend::Parallel parallel_;
  const std::shared_ptr<Memory> memory_;
  std::once_flag opened_;
  std::unique_ptr<Context> context_;
};

class Backend : public gpu::Backend {
 public:
  explicit Backend(Parallel parallel) : parallel_(parallel) {
    int count = 0;
    Check(cudaGetDeviceCount(&count));
    for (int index = 0; index < count; ++index) {
      const Card& card = cards_.emplace_back(index);
      memories_.push_back(card.capability >= kOldestCapability ? card.memory : 0);
    }
  }

  const std::vector<int64_t>& cards() const override { return memories_; }
  std::shared_ptr<gpu::Device> Open(const gpu::DeviceOptions& options) override {
    return std::make_shared<Device>(cards_.at(options.card), options, parallel_);
  }
  int CardOf(const void* address) const override { return cuda::CardOf(address); }
  void Copy(void* to, const void* from, int64_t bytes) const override {
    cuda::Copy(to, from, bytes);
  }
  bool HasFormula(std::string_view op, DType dtype) const override {
    return cuda::HasFormula(op, dtype);
  }

 private:
  Parallel parallel_;
  std::vector<Card> cards_;
  std::vector<int64_t> memories_;
};

}  // namespace
}  // namespace runnel::cuda

runnel::gpu::Backend* Runnel_OpenGpuBackend(int version, runnel::gpu::Backend::Parallel parallel) {
  using namespace runnel;
  if (version != gpu::Backend::kVersion)
    Fail(Code::kFailedPrecondition, "the CUDA plug-in is from another release of Runnel");
  return new cuda::Backend(parallel);
}
