// The threads that are running plans. The pool leaves a core for each, and fork() waits until each
// holds no lock and has left no variable half written.
#pragma once

namespace runnel {

// Counts this thread as a caller while it exists. A second one, within it, holds a lock across
// steps.
class CallerScope {
 public:
  CallerScope();
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;
  ~CallerScope();
};

// Within a CallerScope: this thread only waits, between two steps.
class CallerPause {
 public:
  CallerPause();
  CallerPause(const CallerPause&) = delete;
  CallerPause& operator=(const CallerPause&) = delete;
  ~CallerPause();

 private:
  int depth_;
};

// Between two steps: lets a fork() that is waiting for this thread go first.
void YieldToFork();

// How many callers there are besides this one, or have lately been.
int OtherCallers();

}  // namespace runnel
