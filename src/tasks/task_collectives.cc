#include "tasks/task_collectives.h"

#include <algorithm>
#include <numeric>

namespace runnel {
namespace {

constexpr int kCoordinator = 0;
constexpr int64_t kAnswerMilliseconds = 2000;

std::span<char> BytesOf(const Tensor& tensor) { return {tensor.data<char>(), tensor.TotalBytes()}; }

Transport::Element ElementOf(DType dtype) {
  using enum Transport::Element;
  if (IsFloating(dtype)) return dtype == DType::kFloat ? kFloat : kDouble;
  return dtype == DType::kInt32 ? kInt32 : kInt64;
}

}  // namespace

void TaskCollectives::Start(const std::shared_ptr<Collective>& collective) {
  CheckSizeBetweenTasks(collective->share ? collective->share : collective->data);
  const std::lock_guard lock(mutex_);
  Arrival& a = collective->arrival;
  waiting_[a.ticket = ++tickets_] = collective;
  cluster_.Post(kCoordinator, {.kind = Letter::Kind::kArrival,
                               .job = job_,
                               .numbers = {a.ticket, a.group_size, a.group_key, a.instance_key,
                                           a.device, a.sends},
                               .text = a.action});
}

// Only the coordinator knows who is late.
void TaskCollectives::Await(const Collective& collective, Deadline deadline) {
  const auto settled = [&] { return collective.settled.load(std::memory_order_acquire); };
  RunContext run = RunContext::Current();
  deadline = std::min(deadline, std::exchange(run.deadline, Deadline::max()));
  const RunContext::Use use(run);
  if (cluster_.Await(settled, deadline)) return;
  cluster_.Post(
      kCoordinator,
      {.kind = Letter::Kind::kComplaint, .job = job_, .numbers = {collective.arrival.ticket}});
  if (cluster_.Await(settled, DeadlineAfter(kAnswerMilliseconds))) return;
  Fail(Code::kDeadlineExceeded, "{} did not end in time, and task {} does not answer",
       NameOf(collective.arrival), kCoordinator);
}

void TaskCollectives::Read(const Letter& letter) {
  const int64_t ticket = letter.numbers[0];
  const auto number = [&](int i) { return static_cast<int>(letter.numbers[i]); };
  std::unique_lock lock(mutex_);
  if (letter.kind == Letter::Kind::kArrival) {
    Admit({number(1), number(2), number(3), letter.sender, number(4), number(5) != 0, letter.text,
           ticket});
  } else if (letter.kind == Letter::Kind::kComplaint) {
    meetings_.open().remove_if([&](const Meeting& meeting) {
      const auto complains = [&](const Arrival& a) {
        return a.task == letter.sender && a.ticket == ticket;
      };
      if (std::ranges::none_of(meeting, complains)) return false;
      Announce(meeting, {Code::kDeadlineExceeded,
                         fmt::format("{} did not reach {} in time", NameTasks(Absent(meeting)),
                                     NameOf(meeting[0]))});
      return true;
    });
  } else {
    std::shared_ptr<Collective> collective = std::move(waiting_.extract(ticket).mapped());
    lock.unlock();
    if (letter.code == Code::kOk) Perform(*collective, letter.numbers);
    collective->Settle({letter.code, letter.text});
  }
}

// The verdict has the ticket, the position of a broadcast's sender, and the tasks.
void TaskCollectives::Perform(Collective& collective, const Ints& verdict) {
  const std::vector<int> group(verdict.begin() + 2, verdict.end());
  const Tensor& data = collective.data;
  Transport& transport = cluster_.transport();
  if (collective.kind == Collective::Kind::kReduce) {
    transport.AllReduce(group, BytesOf(data), ElementOf(data.dtype()), collective.reduction);
  } else if (collective.kind == Collective::Kind::kBroadcast) {
    transport.Broadcast(group, BytesOf(data), static_cast<int>(verdict[1]));
  } else {
    const Tensor& share = collective.share;
    const int64_t position = std::ranges::find(group, cluster_.task()) - group.begin();
    CopyElements(share, 0, data, position * share.count(), share.count());
    transport.AllGather(group, data.data<char>(), static_cast<int>(share.bytes()));
  }
}

void TaskCollectives::Admit(Arrival arrival) {
  const std::optional<Meeting> meeting = meetings_.Arrive(std::move(arrival));
  if (!meeting) return DismissHopeless();
  Status status = failure_;
  status.Update(Judge(*meeting, [](const Arrival& a) { return fmt::format("task {}", a.task); }));
  if (const auto twin = std::ranges::adjacent_find(*meeting, {}, &Arrival::task);
      twin != meeting->end()) {
    status.Update({Code::kUnimplemented,
                   fmt::format("{} has two members on task {}; in a cluster, a task can have one",
                               NameOf(*twin), twin->task)});
  }
  Announce(*meeting, status);
}

void TaskCollectives::Announce(const Meeting& meeting, const Status& status) {
  Letter verdict = {
      .kind = Letter::Kind::kVerdict,
      .job = job_,
      .numbers = {0, std::ranges::find(meeting, true, &Arrival::sends) - meeting.begin()},
      .code = status.code(),
      .text = status.message()};
  for (const Arrival& arrival : meeting) verdict.numbers.push_back(arrival.task);
  if (status.ok())
    groups_[meeting[0].group_key].assign(verdict.numbers.begin() + 2, verdict.numbers.end());
  // A post fails only when the cluster has ended, which ends every wait.
  Catching([&] {
    for (const Arrival& arrival : meeting) {
      verdict.numbers[0] = arrival.ticket;
      cluster_.Post(arrival.task, verdict);
    }
  }).IgnoreError();
}

std::vector<int> TaskCollectives::Absent(const Meeting& meeting) const {
  std::vector<int> tasks(cluster_.tasks());
  std::iota(tasks.begin(), tasks.end(), 0);
  if (const auto known = groups_.find(meeting[0].group_key);
      known != groups_.end() && std::ssize(known->second) == meeting[0].group_size)
    tasks = known->second;
  std::erase_if(tasks,
                [&](int task) { return std::ranges::count(meeting, task, &Arrival::task) > 0; });
  return tasks;
}

void TaskCollectives::DismissHopeless() {
  if (failure_.ok() && departures_.empty()) return;
  meetings_.open().remove_if([&](const Meeting& meeting) {
    Status status = failure_;
    std::vector<int> gone = Absent(meeting);
    const size_t hoped_for =
        std::erase_if(gone, [&](int task) { return !departures_.contains(task); });
    if (!gone.empty() && std::cmp_less(meeting.size() + hoped_for, meeting[0].group_size))
      status.Update(departures_[gone[0]]);
    if (!status.ok()) Announce(meeting, status);
    return !status.ok();
  });
}

void TaskCollectives::NoteDeparture(int task, const Status& reason) {
  const std::lock_guard lock(mutex_);
  departures_.emplace(task, reason);
  DismissHopeless();
}

void TaskCollectives::NoteFailure(const Status& status) {
  const std::lock_guard lock(mutex_);
  failure_.Update(status);
  DismissHopeless();
}

}  // namespace runnel
