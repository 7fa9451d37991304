#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "format/saved_model_def.h"
#include "runtime/plan_cache.h"

namespace runnel {

struct SessionOptions {
  // The most threads that a run uses, the caller's included; 0 for every usable core.
  int threads = 0;
  // If set, sees each block after each of the compiler's passes.
  std::function<void(std::string_view pass, const Block&)> trace = {};

  // A run always starts on the caller's thread, which is what an inter-op count of -1 asks for. So
  // only the intra-op count matters; a negative one also keeps all work on that thread.
  void Apply(const ConfigProto& config) {
    threads = config.intra_op_parallelism_threads < 0 ? 1 : config.intra_op_parallelism_threads;
  }
};

// Where the time of runs went.
struct Profile {
  std::vector<std::string> steps;
  std::vector<double> seconds;  // Summed over the runs.
};

// Runs a graph, and holds its variables. Any number of threads may call Run() at once.
class Session {
 public:
  // One call's arguments. The feeds are only borrowed: nothing refers to them after the call.
  struct Request {
    std::span<const Port> feed_ports = {};
    std::span<const Tensor* const> feeds = {};
    std::span<const Port> fetches = {};
    std::span<const Node* const> targets = {};
    Profile* profile = nullptr;
  };

  Session(std::shared_ptr<const Graph> graph, const SessionOptions& options);

  const Graph& graph() const { return *graph_; }

  // Hands over each fetch in turn, as a tensor that shares its memory with nothing.
  void Run(const Request& request, FunctionRef<void(size_t, Tensor&&)> receive);
  std::vector<Tensor> Run(const Request& request);

  // Later runs fail.
  void Close() { closed_ = true; }

 private:
  PlanCache& CacheFor(const Request& request);

  const std::shared_ptr<const Graph> graph_;
  const int threads_;
  Environment environment_;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;
  std::map<Signature, PlanCache> caches_;
  std::atomic<PlanCache*> last_cache_ = nullptr;
};

}  // namespace runnel
