#include "tasks/job.h"

#include "core/fed_paths.h"
#include "core/spawn.h"

namespace runnel {
namespace {

using Kind = Letter::Kind;

std::vector<int> OtherTasks(const Cluster& cluster) {
  std::vector<int> tasks;
  for (int task = 0; task < cluster.tasks(); ++task) {
    if (task != cluster.task()) tasks.push_back(task);
  }
  return tasks;
}

// Of the run on this thread; empty if there are none.
Tensor FedStrings() {
  FedPaths::Shares shares;
  if (const FedPaths* fed = RunContext::Current().fed) fed->AddTo(shares);
  int64_t count = 0;
  for (const auto& share : shares) count += std::ssize(share->all);
  if (count == 0) return {};
  Tensor strings(DType::kString, {count});
  for (TString* next = strings.data<TString>(); const auto& share : shares) {
    for (const std::string& path : share->all) *next++ = path;
  }
  return strings;
}

}  // namespace

// The process's jobs, and the reader of their letters.
class Jobs {
 public:
  // Never destroyed: it serves the other tasks while the process exits.
  static Jobs& Get() {
    static Jobs* const jobs = new Jobs;
    return *jobs;
  }

  static void Read(Cluster& cluster, Letter letter) {
    if (letter.kind == Kind::kExit) return Get().NoteExit(letter);
    const std::shared_ptr<Job> job = Get().Find(cluster, letter.job);
    if (job == nullptr) return;
    if (letter.kind != Kind::kLeave) return job->Read(letter);
    Get().NoteDeparture(
        job, letter.sender,
        {Code::kUnavailable, fmt::format("task {} has deleted its session", letter.sender)});
  }

  // Null if all tasks have left it.
  std::shared_ptr<Job> Find(Cluster& cluster, int64_t id) {
    const std::lock_guard lock(mutex_);
    const auto [entry, fresh] = jobs_.try_emplace(id);
    if (!fresh) return entry->second;
    entry->second = std::make_shared<Job>(cluster, id);
    for (const auto& [task, reason] : exits_) entry->second->NoteDeparture(task, reason);
    return entry->second;
  }

  std::atomic<Job::Compiler> compiler = nullptr;
  std::atomic<int64_t> opened = 0;

 private:
  void NoteExit(const Letter& letter) {
    Status reason(letter.code, letter.text);
    reason.Update({Code::kUnavailable, fmt::format("task {} has exited", letter.sender)});
    std::unique_lock lock(mutex_);
    exits_.emplace(letter.sender, reason);
    const auto jobs = jobs_;
    lock.unlock();
    for (const auto& [id, job] : jobs) {
      if (job) NoteDeparture(job, letter.sender, reason);
    }
  }

  void NoteDeparture(const std::shared_ptr<Job>& job, int task, const Status& reason) {
    if (!job->NoteDeparture(task, reason)) return;
    Cluster::Later([job] { job->Retire(); });
    const std::lock_guard lock(mutex_);
    jobs_[job->id_] = nullptr;
  }

  std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<Job>> jobs_;
  std::map<int, Status> exits_;
};

// Another task's plan. The first step compiles it.
struct Job::Served {
  std::mutex mutex;
  Tensor recipe;
  Service service;
};

Cluster& Job::JoinCluster(Compiler compiler) {
  Jobs::Get().compiler = compiler;
  return Cluster::Join(Jobs::Read);
}

std::shared_ptr<Job> Job::Open(Compiler compiler) {
  Cluster& cluster = JoinCluster(compiler);
  const std::shared_ptr<Job> job = Jobs::Get().Find(cluster, Jobs::Get().opened++);
  if (job == nullptr) Fail(Code::kUnavailable, "all tasks have exited");
  return {job.get(), [job](Job* /*same*/) {
            Catching([&] {
              for (int task = 0; task < job->cluster_.tasks(); ++task)
                job->cluster_.Post(task, {.kind = Kind::kLeave, .job = job->id_});
            }).IgnoreError();
          }};
}

Job::Job(Cluster& cluster, int64_t id)
    : cluster_(cluster),
      id_(id),
      rendezvous_(cluster, id, {}, OtherTasks(cluster)),
      collectives_(cluster, id) {
  rendezvous_.aborted().RegisterCallback(
      0, [this] { collectives_.NoteFailure(rendezvous_.failure()); });
}

std::shared_ptr<ResourceStore> Job::store() const {
  const std::lock_guard lock(mutex_);
  if (!store_) Fail(Code::kCancelled, "every task has deleted its session");
  return store_;
}

std::shared_ptr<void> Job::Keep(const std::string& key, FunctionRef<std::shared_ptr<void>()> make) {
  std::unique_lock lock(mutex_);
  if (const auto found = kept_.find(key); found != kept_.end()) return found->second;
  lock.unlock();
  const std::shared_ptr<void> made = make();
  lock.lock();
  return kept_.emplace(key, made).first->second;
}

void Job::Read(const Letter& letter) {
  if (letter.kind == Kind::kRun) return Serve(letter);
  if (letter.kind == Kind::kTensor || letter.kind == Kind::kAbort) return ReadForStep(letter);
  if (letter.kind != Kind::kDefine && letter.kind != Kind::kForget)
    return collectives_.Read(letter);
  const std::lock_guard lock(mutex_);
  const std::pair plan(letter.sender, letter.numbers[0]);
  if (letter.kind == Kind::kDefine) {
    (served_[plan] = std::make_shared<Served>())->recipe = letter.tensor;
  } else {
    Cluster::Later([forgotten = std::move(served_[plan])] {});
    served_.erase(plan);
  }
}

std::shared_ptr<TaskRendezvous>& Job::ServedStep(StepId id) {
  std::shared_ptr<TaskRendezvous>& step = steps_[id];
  if (!step) step = std::make_shared<TaskRendezvous>(cluster_, id_, id, std::vector{id.client});
  return step;
}

// Another server's letter may come before the client's kRun, or after the step is over.
void Job::ReadForStep(const Letter& letter) {
  const StepId id = letter.step;
  if (id.number == 0) return rendezvous_.Read(letter);
  std::unique_lock lock(mutex_);
  if (!steps_.contains(id) && id.number <= latest_steps_[id.client]) return;
  const std::shared_ptr<TaskRendezvous> step = ServedStep(id);
  lock.unlock();
  step->Read(letter);
}

void Job::Serve(const Letter& letter) {
  std::unique_lock lock(mutex_);
  latest_steps_[letter.sender] = letter.step.number;
  const std::shared_ptr<TaskRendezvous> step = ServedStep(letter.step);
  const std::shared_ptr<Served> plan = served_.at({letter.sender, letter.numbers[0]});
  lock.unlock();
  const auto end = [job = shared_from_this(), step](const Status& status) {
    if (!status.ok()) step->StartAbort(status);
    const std::lock_guard ending(job->mutex_);
    job->steps_.erase(step->step());
  };
  const auto run = [this, plan, step, fed = letter.tensor] {
    std::unique_lock compiling(plan->mutex);
    if (!plan->service) {
      plan->service = Jobs::Get().compiler.load()(*this, plan->recipe.item<TString>().view());
      plan->recipe.Reset();
    }
    compiling.unlock();
    plan->service(*step, fed);
  };
  const Status started = Catching([&] { Spawn([=] { end(Catching(run)); }); });
  if (!started.ok()) end(started);
}

bool Job::NoteDeparture(int task, const Status& reason) {
  rendezvous_.Close(task, reason);
  collectives_.NoteDeparture(task, reason);
  const std::lock_guard lock(mutex_);
  return departed_.insert(task).second && std::ssize(departed_) == cluster_.tasks();
}

void Job::Retire() {
  std::unique_lock lock(mutex_);
  const auto kept = std::exchange(kept_, {});
  const auto store = std::move(store_);
  const auto served = std::exchange(served_, {});
  lock.unlock();
}

SharedPlan::SharedPlan(Job& job, std::vector<int> servers, std::string_view recipe)
    : job_(job.shared_from_this()), servers_(std::move(servers)) {
  std::unique_lock lock(job.mutex_);
  number_ = ++job.plans_;
  lock.unlock();
  Tell(Kind::kDefine, {}, Tensor::String(recipe));
}

SharedPlan::~SharedPlan() {
  Catching([&] { Tell(Kind::kForget); }).IgnoreError();
}

void SharedPlan::Tell(Kind kind, StepId step, const Tensor& tensor) const {
  for (const int server : servers_)
    job_->cluster_.Post(
        server,
        {.kind = kind, .job = job_->id_, .step = step, .numbers = {number_}, .tensor = tensor});
}

void SharedPlan::Run(FunctionRef<void(TaskRendezvous&)> own) const {
  Job& job = *job_;
  const int self = job.cluster_.task();
  const Tensor fed = FedStrings();
  // The lock keeps the letters in the order of their numbers.
  std::unique_lock lock(job.mutex_);
  const StepId id = {self, ++job.latest_steps_[self]};
  const auto step = std::make_shared<TaskRendezvous>(job.cluster_, job.id_, id, servers_);
  Tell(Kind::kRun, id, fed);
  job.steps_[id] = step;
  lock.unlock();
  std::exception_ptr error;
  try {
    own(*step);
  } catch (...) {
    error = std::current_exception();
    step->StartAbort(CurrentStatus());
  }
  lock.lock();
  job.steps_.erase(id);
  lock.unlock();
  // After another task's failure, an error here only echoes it.
  if (error && step->failed_elsewhere()) ThrowIfError(step->failure());
  if (error) std::rethrow_exception(error);
}

}  // namespace runnel
