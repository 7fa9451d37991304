#include "core/team.h"

#include <algorithm>
#include <chrono>
#include "core/spin_until.h"

#include "core/thread_pool.h"

namespace runnel {
namespace {

constexpr int kMostMembers = 16;
// Enough for a worker that is awake.
constexpr std::chrono::microseconds kGatheringTime{3};

}  // namespace

void TeamMember::AwaitOthers() const {
  for (const Progress& other : team_)
    SpinUntil([&] { return other.meetings.load(std::memory_order_acquire) >= meetings_; });
}

void RunAsTeam(int64_t most, double nanoseconds, FunctionRef<void(TeamMember&)> body) {
  const auto wanted = std::min<int64_t>({most, ThreadsFor(nanoseconds), kMostMembers});
  TeamMember::Progress progress[kMostMembers];
  std::atomic<int> roll = 0, size = 0;
  ParallelFor(wanted, nanoseconds, [&](int64_t begin, int64_t end) {
    const int index = roll++;
    if (index >= kMostMembers) return;
    if (index == 0) {
      const auto deadline = std::chrono::steady_clock::now() + kGatheringTime;
      SpinUntil([&] {
        return roll * (end - begin) >= wanted || std::chrono::steady_clock::now() > deadline;
      });
      size = roll.exchange(kMostMembers);  // That turns latecomers away.
    }
    SpinUntil([&] { return size != 0; });
    TeamMember member({progress, progress + size}, index);
    body(member);
  });
}

}  // namespace runnel
