#pragma once

#include <vector>

#include "runnel/rendezvous.h"
#include "tasks/cluster.h"

namespace runnel {

// One task's end of a rendezvous between tasks: a job's, or one step's. A key's devices say where
// its tensors come from and go. A device that names no task of the cluster is this task's.
class TaskRendezvous final : public Rendezvous {
 public:
  // An abort here is passed on to `peers`.
  TaskRendezvous(Cluster& cluster, int64_t job, StepId step, std::vector<int> peers);

  Status Send(const ParsedKey& key, const Args& args, const Tensor& value, bool is_dead) override;
  void RecvAsync(const ParsedKey& key, const Args& args, DoneCallback done) override;
  void StartAbort(const Status& status) override;

  // A kTensor or a kAbort.
  void Read(const Letter& letter);
  // That task will send nothing more.
  void Close(int task, const Status& status) { inboxes_[task].Close(status); }

  StepId step() const { return step_; }
  // Is cancelled by an abort on any task.
  CancellationManager& aborted() { return aborted_; }
  // The first abort, with the name of its task.
  Status failure() const;
  // Whether that was another task's.
  bool failed_elsewhere() const;

 private:
  bool Advance(Cluster::Time since) override;
  int TaskOf(const std::string& device) const;
  void Abort(const Status& status, int reporter);

  Cluster& cluster_;
  const int64_t job_;
  const StepId step_;
  const std::vector<int> peers_;
  std::vector<LocalRendezvous> inboxes_;  // By sender.
  CancellationManager aborted_;

  mutable std::mutex mutex_;
  Status failure_;
  bool failed_elsewhere_ = false;
};

}  // namespace runnel
