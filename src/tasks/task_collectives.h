#pragma once

#include <map>
#include <mutex>

#include "tasks/cluster.h"
#include "tasks/collectives.h"

namespace runnel {

// Collectives among the tasks of a job.
//
// MPI needs every member to make the same calls in the same order, and has no way out of one that
// has begun. So members first report their arrival to task 0, which gives a verdict once all have:
// an error, or the list of members. Its verdicts reach everyone in one order, and only they lead
// into MPI.
class TaskCollectives final : public Collectives {
 public:
  TaskCollectives(Cluster& cluster, int64_t job) : cluster_(cluster), job_(job) {}

  void Start(const std::shared_ptr<Collective>& collective) override;
  void Await(const Collective& collective, Deadline deadline) override;

  // A kArrival, a kComplaint or a kVerdict.
  void Read(const Letter& letter);
  // These fail the collectives that can no longer be completed, now and later.
  void NoteDeparture(int task, const Status& reason);
  void NoteFailure(const Status& status);

 private:
  void Perform(Collective& collective, const Ints& verdict);

  // On task 0, with the lock.
  void Admit(Arrival arrival);
  void Announce(const Meeting& meeting, const Status& status);
  void DismissHopeless();
  // The tasks that may be the missing members.
  std::vector<int> Absent(const Meeting& meeting) const;

  Cluster& cluster_;
  const int64_t job_;

  std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<Collective>> waiting_;  // By ticket.
  int64_t tickets_ = 0;

  // On task 0.
  Meetings meetings_;
  std::map<int, std::vector<int>> groups_;  // The members that each group had last.
  std::map<int, Status> departures_;
  Status failure_;
};

}  // namespace runnel
