#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runnel/cancellation.h"
#include "runnel/config.h"
#include "runnel/graph.h"
#include "runnel/thread_pool_interface.h"

namespace runnel {

struct Block;
struct Signature;
class PlanCache;
class ProcessFunctionLibraryRuntime;

struct SessionOptions {
  // "" for this process, or "mpi" for all that were started with it: see runnel/distributed.h.
  std::string target;
  ConfigProto config;
  // If set, sees each block after each of the compiler's passes.
  std::function<void(std::string_view pass, const Block&)> trace = {};
};

// Tensors are named "node" or "node:1".
using NamedTensorList = std::vector<std::pair<std::string, Tensor>>;

// Runs a graph, and holds its variables. Thread-safe; but no call may be in progress when it is
// deleted.
//
// Feeds are only borrowed: nothing refers to them after a call. A fetched tensor shares its memory
// with nothing.
class Session {
 public:
  using CallableHandle = int64_t;
  using Names = std::vector<std::string>;

  // One call's arguments, as the graph's own ports. The other forms of each method come down to it.
  struct Request {
    std::span<const Port> feed_ports = {};
    std::span<const Tensor* const> feeds = {};
    std::span<const Port> fetches = {};
    std::span<const Node* const> targets = {};
    const RunOptions* options = nullptr;
    RunMetadata* metadata = nullptr;
    const CancellationManager* cancellation = nullptr;
    ThreadPoolOptions pools = {};
    bool feeds_allow_paths = true;  // Whether a model may use the files that string feeds name.
  };
  // Is handed each fetch in turn.
  using Receiver = FunctionRef<void(size_t, Tensor&&)>;

  // Throws a std::exception on bad options; NewSession() returns a status instead. Without a graph,
  // it waits for Create(). With one, it sees the nodes that are added later.
  explicit Session(const SessionOptions& options = {}, std::shared_ptr<Graph> graph = nullptr);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Status Create(GraphDef def);
  // The new nodes may have earlier ones as inputs.
  Status Extend(GraphDef def);

  Status Run(const NamedTensorList& inputs, const Names& output_names, const Names& target_names,
             std::vector<Tensor>* outputs);
  Status Run(const RunOptions& options, const NamedTensorList& inputs, const Names& output_names,
             const Names& target_names, std::vector<Tensor>* outputs, RunMetadata* metadata,
             const ThreadPoolOptions& pools = {});
  Status Run(const Request& request, Receiver receive);
  // Compiles the plan for feeds of these shapes, without running it.
  Status Prepare(const Request& request);

  // A run in several calls, each of which feeds and fetches some of what was set up. Every node
  // runs at most once. The call that completes the feeds and fetches also runs the targets, and
  // ends it.
  Status PRunSetup(const Names& input_names, const Names& output_names, const Names& target_names,
                   std::string* handle);
  Status PRunSetup(const Request& request, std::string* handle);
  Status PRun(const std::string& handle, const NamedTensorList& inputs, const Names& output_names,
              std::vector<Tensor>* outputs);
  Status PRun(std::string_view handle, const Request& request, Receiver receive);
  // Ends an unfinished partial run, and frees what it holds. Close() does so for all.
  void ReleasePRun(std::string_view handle, bool only_if_begun = false);

  Status MakeCallable(const CallableOptions& options, CallableHandle* handle);
  Status RunCallable(CallableHandle handle, const std::vector<Tensor>& feeds,
                     std::vector<Tensor>* fetches, RunMetadata* metadata,
                     const ThreadPoolOptions& pools = {});
  Status ReleaseCallable(CallableHandle handle);

  Status ListDevices(std::vector<DeviceAttributes>* devices) const;

  // Loops and waits that are in progress, and all later calls, fail with CANCELLED.
  Status Close();

  const std::shared_ptr<Graph>& graph() const;
  // The same, but throws if the session is closed or has not been given one.
  const Graph& CreatedGraph() const;
  // Calls the graph's functions, on the session's devices and variables.
  ProcessFunctionLibraryRuntime& functions() const;

 private:
  friend class PreparedCall;
  friend Status Reset(const SessionOptions& options, const std::vector<std::string>& containers);
  struct State;

  // These throw.
  std::unique_ptr<PlanCache> NewPlans(Signature signature,
                                      std::span<const std::string> fetch_devices = {}) const;
  PlanCache& PlansFor(const Request& request);
  void Execute(const Request& request, FunctionRef<void()> body) const;

  const std::unique_ptr<State> state_;
};

Status NewSession(const SessionOptions& options, Session** session);
// Null on failure.
Session* NewSession(const SessionOptions& options);

// Clears these containers in every session of the process; the default one, if none is named. As in
// TensorFlow, it then closes the sessions.
Status Reset(const SessionOptions& options, const std::vector<std::string>& containers);

}  // namespace runnel
