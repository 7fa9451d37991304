#include "tasks/task_rendezvous.h"

#include "core/devices.h"

namespace runnel {

TaskRendezvous::TaskRendezvous(Cluster& cluster, int64_t job, StepId step, std::vector<int> peers)
    : cluster_(cluster),
      job_(job),
      step_(step),
      peers_(std::move(peers)),
      inboxes_(cluster.tasks()) {}

int TaskRendezvous::TaskOf(const std::string& device) const {
  const DeviceName name = DeviceName::Parse(device);
  if (!name.task || (name.job && *name.job != kWorkerJob)) return cluster_.task();
  Require(*name.task < cluster_.tasks(), "there is no device '{}': the cluster has {} tasks",
          device, cluster_.tasks());
  return *name.task;
}

Status TaskRendezvous::Send(const ParsedKey& key, const Args& args, const Tensor& value,
                            bool is_dead) {
  return Catching([&] {
    ThrowIfError(failure());
    Require(TaskOf(key.src_device) == cluster_.task(), "task {} cannot send '{}' from '{}'",
            cluster_.task(), key.edge_name, key.src_device);
    const int task = TaskOf(key.dst_device);
    if (task == cluster_.task())
      return ThrowIfError(inboxes_[task].Send(key, args, value, is_dead));
    cluster_.Post(task, {.kind = Letter::Kind::kTensor,
                         .job = job_,
                         .step = step_,
                         .numbers = {is_dead},
                         .text = key.full_key,
                         .tensor = is_dead ? Tensor() : value.OnHost()});
  });
}

void TaskRendezvous::RecvAsync(const ParsedKey& key, const Args& args, DoneCallback done) {
  int task = 0;
  const Status status = Catching([&] {
    task = TaskOf(key.src_device);
    Require(TaskOf(key.dst_device) == cluster_.task(), "task {} cannot receive '{}' on '{}'",
            cluster_.task(), key.edge_name, key.dst_device);
  });
  if (!status.ok()) return done(status, {}, args, {}, false);
  inboxes_[task].RecvAsync(key, args, [done = std::move(done)](const auto&... outcome) {
    Cluster::Later([=] { done(outcome...); });
  });
}

bool TaskRendezvous::Advance(Cluster::Time since) {
  const Status status = Catching([&] { cluster_.Advance(since); });
  if (!status.ok()) Abort(status, cluster_.task());
  return status.ok();
}

void TaskRendezvous::Read(const Letter& letter) {
  if (letter.kind == Letter::Kind::kAbort) return Abort({letter.code, letter.text}, letter.sender);
  // It fails only after an abort, when nobody wants the tensor.
  inboxes_[letter.sender]
      .Send({.full_key = letter.text}, {}, letter.tensor, letter.numbers[0] != 0)
      .IgnoreError();
}

void TaskRendezvous::StartAbort(const Status& status) {
  const Status cause = status.ok() ? Status(Code::kAborted, "the rendezvous was aborted") : status;
  Abort({cause.code(), fmt::format("task {} failed: {}", cluster_.task(), cause.message())},
        cluster_.task());
}

// A step's servers report to its client, which tells the rest.
void TaskRendezvous::Abort(const Status& status, int reporter) {
  const bool elsewhere = reporter != cluster_.task();
  {
    const std::lock_guard lock(mutex_);
    if (!failure_.ok()) return;
    failure_ = status;
    failed_elsewhere_ = elsewhere;
  }
  if (!elsewhere || (step_.number > 0 && step_.client == cluster_.task())) {
    Catching([&] {
      for (const int peer : peers_)
        cluster_.Post(peer,
                      {Letter::Kind::kAbort, job_, step_, {}, status.code(), status.message()});
    }).IgnoreError();
  }
  for (LocalRendezvous& inbox : inboxes_) inbox.StartAbort(status);
  aborted_.StartCancel();
}

Status TaskRendezvous::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

bool TaskRendezvous::failed_elsewhere() const {
  const std::lock_guard lock(mutex_);
  return failed_elsewhere_;
}

}  // namespace runnel
