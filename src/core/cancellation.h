// What a run carries with it: when to stop, where to send tensors, and who watches its steps.
#pragma once

#include <chrono>
#include <utility>

#include "runnel/cancellation.h"

namespace runnel {

class FedPaths;
class Rendezvous;
class StepRecorder;
class ThreadPoolInterface;

using Deadline = std::chrono::steady_clock::time_point;

// Never, unless `milliseconds` is positive.
inline Deadline DeadlineAfter(int64_t milliseconds) {
  constexpr int64_t kCentury = int64_t{100} * 365 * 24 * 3600 * 1000;
  return milliseconds > 0 && milliseconds < kCentury
             ? Deadline::clock::now() + std::chrono::milliseconds(milliseconds)
             : Deadline::max();
}

struct RunContext {
  // That of the run on this thread; an empty one outside any.
  static const RunContext& Current();

  // Makes `context` the current one while it exists.
  class Use {
   public:
    explicit Use(const RunContext& context);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    const RunContext* saved_;
  };

  // Whether there is more to do between steps than to go on.
  bool watched() const { return deadline != Deadline::max() || cancellation || recorder; }

  const CancellationManager* closing = nullptr;  // The session's. Only loops and waits look at it.
  const CancellationManager* cancellation = nullptr;
  Deadline deadline = Deadline::max();
  Rendezvous* rendezvous = nullptr;
  StepRecorder* recorder = nullptr;
  ThreadPoolInterface* pool = nullptr;  // Stands in for the process's own.
  const FedPaths* fed = nullptr;
};

// Throws CANCELLED or DEADLINE_EXCEEDED if the run on this thread must stop. Whatever may go on
// without end calls it in each turn.
void ThrowIfStopped();

}  // namespace runnel
