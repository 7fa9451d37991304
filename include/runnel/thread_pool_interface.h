#pragma once

#include <functional>

namespace runnel {

// A pool of the caller's own.
class ThreadPoolInterface {
 public:
  virtual ~ThreadPoolInterface() = default;

  // Runs `task` on one of the pool's threads, sooner or later.
  virtual void Schedule(std::function<void()> task) = 0;
  virtual int NumThreads() const = 0;
  // -1 on a thread that is not the pool's.
  virtual int CurrentThreadId() const = 0;
};

struct ThreadPoolOptions {
  // If set, the plan runs on one of its threads while the caller waits.
  ThreadPoolInterface* inter_op_threadpool = nullptr;
  // If set, steps share their work with its threads rather than with Runnel's.
  ThreadPoolInterface* intra_op_threadpool = nullptr;
};

}  // namespace runnel
