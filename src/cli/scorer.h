// Runs a model on batches, and makes sure that dividing its input does not change its answers.
#pragma once

#include "cli/input/batches.h"
#include "cli/invocation.h"

namespace runnel::cli {

class Scorer {
 public:
  // The arguments must outlive it.
  Scorer(const Model& model, const SessionOptions& options, const Batches& batches,
         const Endpoints& outputs);

  // The results as the model gives them.
  TensorVector Run(const Batch& batch);

  // Tries the first batch: whether each result has a row for each of its rows, which is the same
  // when some rows are run apart. If not, the trial leaves no trace in the model's state.
  bool CanDivide(const Batch& first);

  // The results of one of several batches, each with a row for each of its rows. Where CanDivide()
  // was asked, the trial is repeated at longer and longer intervals, and throws if it fails.
  // `results` is empty, or what Run() gave.
  TensorVector RunRows(const Batch& batch, int64_t index, TensorVector results);

  const Endpoints& outputs() const { return outputs_; }

 private:
  // The position of a result that fails the trial, or -1.
  int FindDependent(const Batch& batch, const TensorVector& results);

  const Model& model_;
  const SessionOptions& options_;
  const Batches& batches_;
  const Endpoints& outputs_;
  Caller caller_;
  std::unique_ptr<Session> session_;
  TensorVector tried_;         // The first batch's results, from its trial.
  std::vector<bool> stacked_;  // For each result, whether it is one row with no axis for rows.
};

}  // namespace runnel::cli
