// Several processes, which mpirun or Slurm has started. Rank N is "/job:worker/task:N".
//
// Whatever first needs the others loads the MPI plug-in, and initializes MPI unless the host has.
// A process that exits with status 0 serves the others until they have all exited.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>

#include "runnel/function_runtime.h"
#include "runnel/training.h"

namespace runnel {

// The target of a session that has the devices of all ranks. The nth such session or runtime that
// each rank makes belong together: they share their variables, collectives and rendezvous.
inline constexpr char kMpiTarget[] = "mpi";

// This process's place among the ranks. Without a launcher, it is the only one.
struct World {
  // The first call waits until every rank has made one, or has made a session.
  static Status Join(World* world);
  // Waits until every rank has called it; for at most `timeout_ms`, if that is positive.
  static Status Barrier(int64_t timeout_ms = 0);
  // The full name of a rank's first device.
  static std::string Device(int rank);

  // This rank's start and limit, of consecutive ranges whose lengths differ by at most 1.
  std::pair<int64_t, int64_t> ShardOf(int64_t count) const;
  // Those rows, sharing their elements. These two throw a std::exception on misuse.
  Tensor Shard(const Tensor& rows) const;

  int rank = 0, size = 1;
};

// Instantiate() with a target on another task gives a handle that Run() runs there. That task needs
// no copy of the library, and need not call anything. RemoteCall works the same way.
class DistributedFunctionLibraryRuntime : public ProcessFunctionLibraryRuntime {
 public:
  // Throws a std::exception on a bad config, or if the plug-in is missing.
  explicit DistributedFunctionLibraryRuntime(std::shared_ptr<const Graph> library,
                                             const ConfigProto& config = {})
      : ProcessFunctionLibraryRuntime(std::move(library), config, kMpiTarget) {}
};

// Consecutive gradients are sent together, until they have this many bytes.
inline constexpr int64_t kDefaultBucketBytes = 2 << 20;

// The mean of each gradient over all ranks. Every rank adds the same nodes, and runs them in a
// session with the target "mpi". A fault is left in the scope.
OutputList AverageGradients(const Scope& scope, const OutputList& gradients,
                            const OutputList& variables,
                            int64_t bucket_bytes = kDefaultBucketBytes);

// Makes an optimizer data-parallel: each rank has its own variables, and feeds its own examples.
//
// Its step averages the gradients first. GlobalVariablesInitializer() and the step's initializer
// each give every rank the values of rank 0, so all ranks must run them.
class DistributedOptimizer : public Optimizer {
 public:
  template <std::derived_from<Optimizer> Wrapped>
  explicit DistributedOptimizer(Wrapped optimizer, int64_t bucket_bytes = kDefaultBucketBytes)
      : Optimizer(optimizer),
        wrapped_(std::make_shared<Wrapped>(std::move(optimizer))),
        bucket_bytes_(bucket_bytes) {}

  Step ApplyGradients(const Scope& scope, const OutputList& gradients,
                      const OutputList& variables) const override;

 private:
  void AddUpdates(Updates& updates) const override { wrapped_->AddUpdates(updates); }

  std::shared_ptr<const Optimizer> wrapped_;
  int64_t bucket_bytes_;
};

}  // namespace runnel
