// Calling a graph's functions. Sessions and eager contexts do so through these classes too.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runnel/config.h"
#include "runnel/graph.h"
#include "runnel/rendezvous.h"

namespace runnel {

struct Environment;
class Job;
class PlanCache;
class ProcessFunctionLibraryRuntime;

// The arguments and results of one call.
class FunctionCallFrame {
 public:
  FunctionCallFrame(DataTypeVector arg_types, DataTypeVector ret_types);

  // For the caller.
  Status SetArgs(std::span<const Tensor> args);
  // A result that is missing, such as one from a branch that was not taken, is an error; but with
  // `allow_dead_tensors` it is an empty tensor.
  Status GetRetvals(std::vector<Tensor>* rets) const;
  Status ConsumeRetvals(std::vector<Tensor>* rets, bool allow_dead_tensors);

  // For the callee.
  size_t num_args() const { return arg_types_.size(); }
  size_t num_retvals() const { return ret_types_.size(); }
  Status GetArg(int index, const Tensor** value) const;
  Status SetRetval(int index, const Tensor& value);

 private:
  DataTypeVector arg_types_, ret_types_;
  std::vector<Tensor> args_, rets_;
};

// The functions on one device. Thread-safe.
class FunctionLibraryRuntime {
 public:
  using Handle = uint64_t;
  using DoneCallback = StatusCallback;

  struct InstantiateOptions {
    // Where the nodes that name no device run; by default, on this runtime's. The others run where
    // they say. In a cluster, it may be a device of any task.
    std::string target;
  };

  struct Options {
    Rendezvous* rendezvous = nullptr;  // For Send and Recv nodes; by default, the cluster's.
    CancellationManager* cancellation_manager = nullptr;
    // Where Run() does its work. By default that is the caller's thread; but with a rendezvous or a
    // cancellation manager it is another, so that the caller is free to use them.
    const std::function<void(std::function<void()>)>* runner = nullptr;
    StepStats* step_stats = nullptr;
    bool allow_dead_tensors = false;
  };

  // A function with the same attributes and target has the same handle, until each call to this has
  // been matched by one to ReleaseHandle().
  Status Instantiate(const std::string& name, const AttrSlice& attrs,
                     const InstantiateOptions& options, Handle* handle);
  Status Instantiate(const std::string& name, const AttrSlice& attrs, Handle* handle) {
    return Instantiate(name, attrs, InstantiateOptions(), handle);
  }
  Status ReleaseHandle(Handle handle);
  Status GetRetTypes(Handle handle, DataTypeVector* types) const;

  // Results may share memory with arguments, constants and variables, so copy one before writing to
  // it. `rets`, `frame` and the runtime must last until `done` is called.
  void Run(const Options& options, Handle handle, std::span<const Tensor> args,
           std::vector<Tensor>* rets, const DoneCallback& done) const;
  void Run(const Options& options, Handle handle, FunctionCallFrame* frame,
           const DoneCallback& done) const;
  Status RunSync(const Options& options, Handle handle, std::span<const Tensor> args,
                 std::vector<Tensor>* rets) const;
  Status RunSync(const Options& options, Handle handle, FunctionCallFrame* frame) const;

  const DeviceAttributes& device() const;
  int device_index() const { return device_; }
  ProcessFunctionLibraryRuntime& parent() const { return *parent_; }

 protected:
  FunctionLibraryRuntime(ProcessFunctionLibraryRuntime* parent, int device)
      : parent_(parent), device_(device) {}

 private:
  friend class ProcessFunctionLibraryRuntime;

  ProcessFunctionLibraryRuntime* parent_;
  int device_;
};

// A set of devices with their variables, and the functions that run on them. As a runtime itself,
// it is that of the default device. A handle is good with all of its runtimes.
// Thread-safe.
class ProcessFunctionLibraryRuntime : public FunctionLibraryRuntime {
 public:
  // The functions are those of `library`, now or later. Throws a std::exception on a bad config.
  // `target` is as in SessionOptions.
  explicit ProcessFunctionLibraryRuntime(std::shared_ptr<const Graph> library,
                                         const ConfigProto& config = {},
                                         std::string_view target = {});
  ~ProcessFunctionLibraryRuntime();

  const std::vector<DeviceAttributes>& devices() const;
  // Null if there is no such device.
  FunctionLibraryRuntime* GetFLR(const std::string& device_name);

  // It carries tensors between the tasks' runtimes. Null outside a cluster.
  Rendezvous* rendezvous() const;

  // Tensor i goes under the name `key_prefix` followed by i.
  static Status SendTensors(const std::string& source_device, const std::string& target_device,
                            const std::string& key_prefix, uint64_t src_incarnation,
                            std::span<const Tensor> tensors, Rendezvous* rendezvous);
  static void ReceiveTensorsAsync(const std::string& source_device,
                                  const std::string& target_device, const std::string& key_prefix,
                                  uint64_t src_incarnation, int64_t num_tensors,
                                  Rendezvous* rendezvous, std::vector<Tensor>* received,
                                  StatusCallback done);

  // For the runtime. These throw.
  ProcessFunctionLibraryRuntime(std::shared_ptr<const Graph> library, const ConfigProto& config,
                                const std::shared_ptr<Job>& job);
  Environment& environment() const { return *environment_; }
  int threads() const { return threads_; }
  std::shared_ptr<const Graph> library() const;
  // Plans that have been handed out keep the old one.
  void ReplaceLibrary(std::shared_ptr<const Graph> library);
  std::shared_ptr<PlanCache> PlansOfFunction(const std::string& name, const Map<AttrValue>& attrs,
                                             int device);
  std::shared_ptr<PlanCache> PlansOfNode(const NodeDef& def, int device);
  // Runs them on this thread, whatever the options' runner.
  void Execute(const Options& options, PlanCache& plans, std::span<const Tensor* const> args,
               FunctionRef<void(size_t, Tensor&&)> receive) const;

 private:
  friend class FunctionLibraryRuntime;

  struct Instance {
    std::shared_ptr<PlanCache> plans;
    int references = 0;
  };

  std::shared_ptr<PlanCache> PlansOf(Handle handle) const;

  const std::shared_ptr<Environment> environment_;
  const int threads_;
  std::vector<FunctionLibraryRuntime> runtimes_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Graph> library_;
  std::map<std::string, std::weak_ptr<PlanCache>> plans_;  // By name, attributes and device.
  std::map<Handle, Instance> instances_;
  std::map<const PlanCache*, Handle> handles_;
  Handle next_handle_ = 0;
};

}  // namespace runnel
