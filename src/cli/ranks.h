// `run` on several ranks. Rank 0 reads the inputs and writes the results. It hands each batch to a
// rank that has room for it, or else runs it itself.
#pragma once

#include "cli/scorer.h"
#include "runnel/distributed.h"

namespace runnel::cli {

// Whether mpirun started this process as one of several.
bool HasOtherRanks();

class Ranks {
 public:
  // Joins the others, and gives `config` this rank's share of the cores. Rank 0 throws unless all
  // have the same `command`.
  Ranks(const std::string& command, ConfigProto& config);

  bool leads() const { return world_.rank == 0; }

  // For the other ranks: runs batches until rank 0 ends. It is rank 0 that reports a failed run.
  void Serve(const Model& model, const RunArguments& arguments);

  // For rank 0: has each batch that `next` gives run, and hands them to `write` in order.
  void Spread(const Endpoints& inputs, Scorer& scorer, FunctionRef<std::optional<Batch>()> next,
              FunctionRef<void(const Batch&, TensorVector)> write);

 private:
  void Send(int rank, const char* name, std::span<const Tensor> tensors);
  Tensor Receive(int rank, const char* name, size_t index = 0);

  World world_;
  DistributedFunctionLibraryRuntime runtime_{nullptr};
};

}  // namespace runnel::cli
