#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "core/resource_store.h"
#include "tasks/task_collectives.h"
#include "tasks/task_rendezvous.h"

namespace runnel {

// What the tasks' runtimes share: the nth session that each of them makes belongs to job n.
//
// A job exists on a task from the first letter about it until every task has left it. So a task
// serves the others before it has made its own session, and after it has deleted it. Thread-safe.
class Job : public std::enable_shared_from_this<Job> {
 public:
  // Runs this task's parts of a step. `fed` is empty, or has the strings that the client was fed,
  // which name the files that a model may use.
  using Service = std::function<void(TaskRendezvous& step, const Tensor& fed)>;
  // Makes that from the recipe which a client sent.
  using Compiler = Service (*)(Job& job, std::string_view recipe);

  static Cluster& JoinCluster(Compiler compiler);
  // This task's next job. It leaves when the last copy of the pointer goes.
  static std::shared_ptr<Job> Open(Compiler compiler);

  Job(Cluster& cluster, int64_t id);

  Cluster& cluster() const { return cluster_; }
  std::shared_ptr<ResourceStore> store() const;
  // Aborting it also fails the job's collectives, on every task and for good.
  TaskRendezvous& rendezvous() { return rendezvous_; }
  Collectives& collectives() { return collectives_; }
  // What the compiler keeps for as long as the job lasts.
  std::shared_ptr<void> Keep(const std::string& key, FunctionRef<std::shared_ptr<void>()> make);

 private:
  friend class SharedPlan;
  friend class Jobs;
  struct Served;

  void Read(const Letter& letter);
  void ReadForStep(const Letter& letter);
  void Serve(const Letter& letter);
  std::shared_ptr<TaskRendezvous>& ServedStep(StepId id);
  // Returns whether all have left.
  bool NoteDeparture(int task, const Status& reason);
  // Lets go of all that points back here.
  void Retire();

  Cluster& cluster_;
  const int64_t id_;
  TaskRendezvous rendezvous_;
  TaskCollectives collectives_;

  mutable std::mutex mutex_;
  std::shared_ptr<ResourceStore> store_ = std::make_shared<ResourceStore>();
  std::map<std::string, std::shared_ptr<void>> kept_;
  std::set<int> departed_;
  int64_t plans_ = 0;
  std::map<std::pair<int, int64_t>, std::shared_ptr<Served>> served_;  // By client and plan.
  std::map<StepId, std::shared_ptr<TaskRendezvous>> steps_;            // In progress.
  std::map<int, int64_t> latest_steps_;                                // By client.
};

// A plan that other tasks have parts of. They keep them for as long as this lasts.
class SharedPlan {
 public:
  SharedPlan(Job& job, std::vector<int> servers, std::string_view recipe);
  SharedPlan(const SharedPlan&) = delete;
  SharedPlan& operator=(const SharedPlan&) = delete;
  ~SharedPlan();

  // Has the servers run their parts, and calls `own` with the rendezvous that leads to them.
  void Run(FunctionRef<void(TaskRendezvous&)> own) const;

 private:
  void Tell(Letter::Kind kind, StepId step = {}, const Tensor& tensor = {}) const;

  const std::shared_ptr<Job> job_;
  const std::vector<int> servers_;
  int64_t number_;
};

}  // namespace runnel
