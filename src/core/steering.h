#pragma once

#include <pthread.h>
#include <sched.h>

#include <atomic>

namespace runnel {

// Makes a worker wake on another core than the thread that wakes it. Linux often puts the two
// together, above all in a virtual machine, and takes milliseconds to part them.
//
// It narrows the worker's affinity only for that moment. If the system refuses, nothing changes.
class Steering {
 public:
  // `worker` must outlive this.
  void Attach(pthread_t worker) { worker_ = worker; }

  // For one waking thread at a time.
  void AwayFromThisCore();
  // For the worker, once it runs.
  void Release();

 private:
  pthread_t worker_ = {};
  std::atomic<bool> narrowed_ = false;
  cpu_set_t allowed_ = {};
};

}  // namespace runnel
