#include "tasks/device_collectives.h"

#include <algorithm>

namespace runnel {
namespace {

using Members = std::vector<std::shared_ptr<Collective>>;

// How often a member that waits looks whether its run has been stopped.
constexpr std::chrono::milliseconds kPollInterval{2};

void Accumulate(const Tensor& total, const Tensor& more, Transport::Reduction reduction) {
  Dispatch(Indices::With<float, double>{}, total.dtype(), [&]<class T> {
    const auto apply = [&](const auto& function) {
      std::ranges::transform(total.flat<T>(), more.flat<T>(), total.data<T>(), function);
    };
    using enum Transport::Reduction;
    if (reduction == kAdd) apply(std::plus());
    if (reduction == kMul) apply(std::multiplies());
    if (reduction == kMin) apply(std::ranges::min);
    if (reduction == kMax) apply(std::ranges::max);
  });
}

Tensor ResultOf(const Members& members) {
  const Collective& first = *members[0];
  for (int64_t i = 0; i < std::ssize(members); ++i) {
    const Collective& member = *members[i];
    if (member.arrival.sends) return member.data;
    if (member.kind == Collective::Kind::kGather)
      CopyElements(member.share, 0, first.data, i * member.share.count(), member.share.count());
    if (member.kind == Collective::Kind::kReduce && i > 0)
      Accumulate(first.data, member.data, member.reduction);
  }
  return first.data;
}

}  // namespace

void DeviceCollectives::Start(const std::shared_ptr<Collective>& collective) {
  const std::lock_guard lock(mutex_);
  // The members whose steps have ended do not count. The rest stay alive until this is over.
  Members present;
  for (Meeting& meeting : meetings_.open()) {
    std::erase_if(meeting, [&](const Arrival& arrival) {
      return !present.emplace_back(waiting_[arrival.ticket].lock()) &&
             waiting_.erase(arrival.ticket);
    });
  }
  meetings_.open().remove_if([](const Meeting& meeting) { return meeting.empty(); });

  waiting_[collective->arrival.ticket = ++tickets_] = collective;
  const std::optional<Meeting> meeting = meetings_.Arrive(collective->arrival);
  if (!meeting) return;
  Members members;
  for (const Arrival& arrival : *meeting)
    members.push_back(waiting_.extract(arrival.ticket).mapped().lock());
  const Status status =
      Judge(*meeting, [](const Arrival& arrival) { return fmt::format("CPU:{}", arrival.device); });
  const Tensor result = status.ok() ? ResultOf(members) : Tensor();
  for (const auto& member : members) {
    member->data = result;
    member->Settle(status);
  }
  settled_.notify_all();
}

void DeviceCollectives::Await(const Collective& collective, Deadline deadline) {
  std::unique_lock lock(mutex_);
  while (!settled_.wait_for(lock, kPollInterval, [&] { return collective.settled.load(); })) {
    ThrowIfStopped();
    if (Deadline::clock::now() >= deadline) {
      Fail(Code::kDeadlineExceeded, "not all {} members of {} arrived in time",
           collective.arrival.group_size, NameOf(collective.arrival));
    }
  }
}

}  // namespace runnel
