// The seam between the runtime and the plug-in that drives GPUs. Every function returns when its
// work on the GPU is over, is thread-safe, and reports a failure by throwing an Error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/tensor.h"
#include "runnel/function_ref.h"

namespace runnel::gpu {

struct Program;

// An operation refused its operands. No variable was written after it.
struct Fault {
  int operation;
  int64_t value;  // The index, if one was out of range.
};

class Executable {
 public:
  virtual ~Executable() = default;

  // `addresses` has one for each of the program's arrays that IsExternal(), in order.
  virtual std::optional<Fault> Run(std::span<void* const> addresses) = 0;
};

// One "/device:GPU:N": a card, or a share of one. It takes nothing of the card until it is used.
class Device {
 public:
  virtual ~Device() = default;

  virtual int card() const = 0;
  // The memory may outlive the device.
  virtual std::shared_ptr<void> Allocate(int64_t bytes) = 0;
  // The device and the program's constants must outlive the result.
  virtual std::unique_ptr<Executable> Compile(Program program) = 0;
};

struct DeviceOptions {
  int card;
  int64_t memory_limit;
  bool tensor_float_32;
};

class Backend {
 public:
  // Grows with every change to this file or to gpu/program.h.
  static constexpr int kVersion = 1;
  // ParallelFor(), on the runtime's threads.
  using Parallel = void (*)(int64_t count, double nanoseconds,
                            FunctionRef<void(int64_t begin, int64_t end)> body);

  virtual ~Backend() = default;

  // The memory of each card, in bytes; 0 for one that is too old to use.
  virtual const std::vector<int64_t>& cards() const = 0;
  virtual std::shared_ptr<Device> Open(const DeviceOptions& options) = 0;
  // -1 for the host's memory.
  virtual int CardOf(const void* address) const = 0;
  // Between any two places.
  virtual void Copy(void* to, const void* from, int64_t bytes) const = 0;
  // Whether a Formula may apply this element-wise op to a first operand of `dtype`.
  virtual bool HasFormula(std::string_view op, DType dtype) const = 0;
};

// Loads the plug-in on first use. Null without a driver or the plug-in, and in the child of a
// process that has loaded it, where the driver cannot work.
Backend* FindBackend();
// The same, but throws FAILED_PRECONDITION with the reason.
Backend& GetBackend();

// Uninitialised elements on the device; and a copy there of any plain tensor.
Tensor AllocateOn(Device& device, DType dtype, const Shape& shape);
Tensor CopyTo(Device& device, const Tensor& tensor);

}  // namespace runnel::gpu

// What the plug-in exports.
extern "C" runnel::gpu::Backend* Runnel_OpenGpuBackend(int version,
                                                       runnel::gpu::Backend::Parallel parallel);
