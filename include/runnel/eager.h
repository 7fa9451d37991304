// Running one op or function at a time, with no graph.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runnel/function_runtime.h"

namespace runnel {

// An op or a function with its attributes, ready to run on one device. After Init(), thread-safe.
class KernelAndDevice {
 public:
  virtual ~KernelAndDevice() = default;

  // Of `def`, the op and all its attributes count, and the name for errors.
  virtual Status Init(const NodeDef& def) = 0;

  // Outputs may share memory with inputs, constants and variables.
  Status Run(std::span<const Tensor> inputs, std::vector<Tensor>* outputs,
             CancellationManager* cancellation_manager = nullptr) const;
  Status Run(std::span<const Tensor* const> inputs, FunctionRef<void(size_t, Tensor&&)> receive,
             FunctionLibraryRuntime::Options options = {}) const;

  const DeviceAttributes& device() const { return runtime_.device(); }
  int device_index() const { return runtime_.device_index(); }
  DataTypeVector input_dtypes() const;
  DataTypeVector output_dtypes() const;
  int num_inputs() const;
  int num_outputs() const;

 protected:
  KernelAndDevice(FunctionLibraryRuntime& runtime, Rendezvous* rendezvous)
      : runtime_(runtime), rendezvous_(rendezvous) {}

  FunctionLibraryRuntime& runtime_;
  Rendezvous* rendezvous_;
  std::shared_ptr<PlanCache> plans_;
};

// The runtime and the rendezvous, which may be null, must outlive either form.
class KernelAndDeviceOp final : public KernelAndDevice {
 public:
  explicit KernelAndDeviceOp(FunctionLibraryRuntime& runtime, Rendezvous* rendezvous = nullptr)
      : KernelAndDevice(runtime, rendezvous) {}

  Status Init(const NodeDef& def) override;
};

// The op names a function. Its nodes may be on other devices too.
class KernelAndDeviceFunc final : public KernelAndDevice {
 public:
  explicit KernelAndDeviceFunc(FunctionLibraryRuntime& runtime, Rendezvous* rendezvous = nullptr)
      : KernelAndDevice(runtime, rendezvous) {}

  Status Init(const NodeDef& def) override;
};

// Devices, functions, named variables, and the kernels that have been used. Thread-safe.
class EagerContext {
 public:
  // Throws a std::exception on a bad config.
  explicit EagerContext(const ConfigProto& config = {});

  // Attributes that follow from the inputs can be left out.
  Status Execute(std::string_view op, const std::vector<Tensor>& inputs, const Attrs& attrs,
                 std::vector<Tensor>* outputs);
  // The kernel for the op, attributes and device of `def`, on these inputs. `lengths` has the
  // number of tensors for each of the op's inputs, or is empty.
  Status GetKernel(const NodeDef& def, std::span<const Tensor* const> inputs,
                   std::span<const int> lengths, std::shared_ptr<const KernelAndDevice>* kernel);

  Status AddFunctionDef(const FunctionDef& def);
  Status RemoveFunction(const std::string& name);
  // Of an op or a function; null if there is neither.
  std::shared_ptr<const OpDef> FindSignature(std::string_view name) const;
  bool HasFunction(const std::string& name) const;

  // Drops the kernels, which also restarts seeded random ops.
  void ClearCaches();

  ProcessFunctionLibraryRuntime& runtime() { return runtime_; }

 private:
  struct Cached {
    std::shared_ptr<const KernelAndDevice> kernel;
    bool has_state, calls_functions;
  };

  std::shared_ptr<const KernelAndDevice> NewKernel(NodeDef def,
                                                   std::span<const Tensor* const> inputs,
                                                   std::span<const int> lengths);

  mutable std::mutex mutex_;
  std::shared_ptr<Graph> library_ = std::make_shared<Graph>();
  std::map<std::string, int> registrations_;
  ProcessFunctionLibraryRuntime runtime_;
  LocalRendezvous rendezvous_;
  std::unordered_map<std::string, Cached> kernels_;
  size_t stateless_ = 0;  // How many of them are.
};

}  // namespace runnel
