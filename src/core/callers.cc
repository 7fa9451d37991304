#include "core/callers.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "core/buffer.h"

namespace runnel {
namespace {

// Callers are missed between their calls, so a crowd is remembered for this many jobs.
constexpr int kCrowdMemory = 64;
// A step that waits for the forking thread, as through a callback, would never end.
constexpr std::chrono::seconds kLongestForkWait{10};
constexpr std::chrono::microseconds kForkPollInterval{50};

alignas(kAlignment) std::atomic<int> callers = 0;
alignas(kAlignment) std::atomic<int> forks = 0;  // That have begun and not ended.
constinit thread_local int depth = 0;            // Of this thread's scopes. It counts once.

// A caller announces itself and then looks for a fork, and a fork does the reverse, so at least one
// sees the other.
void Enter() {
  for (++callers; forks > 0; ++callers) {
    --callers;
    while (forks > 0) std::this_thread::sleep_for(kForkPollInterval);
  }
}

void BeforeFork() {
  ++forks;
  if (depth > 0) --callers;
  const auto deadline = std::chrono::steady_clock::now() + kLongestForkWait;
  while (callers > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(kForkPollInterval);
}

void InParent() {
  if (depth > 0) ++callers;
  --forks;
}

void InChild() {
  callers = depth > 0 ? 1 : 0;
  forks = 0;
}

[[maybe_unused]] const int registered = pthread_atfork(BeforeFork, InParent, InChild);

}  // namespace

CallerScope::CallerScope() {
  if (depth++ == 0) Enter();
}

CallerScope::~CallerScope() {
  if (--depth == 0) --callers;
}

CallerPause::CallerPause() : depth_(std::exchange(depth, 0)) {
  if (depth_ > 0) --callers;
}

CallerPause::~CallerPause() {
  if (depth_ > 0) Enter();
  depth = depth_;
}

void YieldToFork() {
  if (forks.load(std::memory_order_relaxed) > 0 && depth == 1) const CallerPause pause;
}

int OtherCallers() {
  thread_local int remembered = 0;
  thread_local int jobs_left = 0;
  const int others = callers.load(std::memory_order_relaxed) - 1;
  if (others >= remembered || --jobs_left <= 0) {
    remembered = std::max(others, 0);
    jobs_left = kCrowdMemory;
  }
  return remembered;
}

}  // namespace runnel
