// The process's one pool of worker threads.
//
// The caller always works too. Workers start at first need, spin briefly after a job and then
// sleep. A child of fork() starts its own. The pool serves one caller at a time, on the cores that
// the other callers leave, so many callers never oversubscribe them.
#pragma once

#include <cstdint>

#include "core/cpu.h"
#include "runnel/function_ref.h"

namespace runnel {

// Sets up this thread for running kernels: the float mode, and how many threads ParallelFor() may
// use. Outside any scope it uses one.
class ComputeScope {
 public:
  explicit ComputeScope(int threads);
  ComputeScope(const ComputeScope&) = delete;
  ComputeScope& operator=(const ComputeScope&) = delete;
  ~ComputeScope();

 private:
  FloatModeScope float_mode_;
  int saved_threads_;
};

// Below this many nanoseconds of work, handing over part of it costs more than it saves.
inline constexpr double kLeastParallelNanoseconds = 6000;

// How many threads to spread `nanoseconds` of work over. Results must not depend on it.
int ThreadsFor(double nanoseconds);

using RangeBody = FunctionRef<void(int64_t begin, int64_t end)>;
void RunOnPool(int64_t count, double nanoseconds, RangeBody body, int64_t grain);

// Calls body(begin, end) on disjoint ranges that cover [0, count), and returns when all are done.
// `nanoseconds` is a rough estimate of the whole job on one core. If a call throws, so does this.
// A thread's share is not cut into ranges shorter than `grain`.
template <class Body>
void ParallelFor(int64_t count, double nanoseconds, const Body& body, int64_t grain = 1) {
  if (count > 1 && nanoseconds >= kLeastParallelNanoseconds) {
    RunOnPool(count, nanoseconds, body, grain);
  } else if (count > 0) {
    body(int64_t{0}, count);
  }
}

// The estimate for a job that is bound by moving `bytes` through the caches.
constexpr double MemoryNanoseconds(int64_t bytes) { return static_cast<double>(bytes) / 50; }

}  // namespace runnel
