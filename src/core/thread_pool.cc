#include "core/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "core/buffer.h"
#include "core/callers.h"
#include "core/cancellation.h"
#include "core/spawn.h"
#include "core/spin_until.h"
#include "core/steering.h"
#include "runnel/thread_pool_interface.h"

namespace runnel {
namespace {

constexpr int kMaxThreads = 256;
// Long enough to bridge the serial steps within a run and the gap between back-to-back runs.
constexpr std::chrono::microseconds kSpinTime{200};
// A chunk that another thread takes over pulls its data from core to core, so only long shares are
// cut.
constexpr double kChunkNanoseconds = 40000;
constexpr int64_t kMaxChunksPerThread = 8;

thread_local int thread_budget = 1;

struct Job {
  RangeBody body;
  int64_t count;
  int32_t chunks_per_thread;
  int32_t threads;
};

enum State : int32_t { kIdle, kAsleep, kPosted, kWorking };

// One thread's place in the pool; seat 0 is the caller's. Everything that a worker needs to start
// is in one cache line.
struct alignas(kAlignment) Seat {
  std::atomic<int32_t> state = kIdle;
  // Each thread owns a contiguous run of chunks, so successive jobs over the same rows find them in
  // the same core's cache. A thread that finishes early takes from the others.
  std::atomic<int32_t> chunks_taken = 0;
  Job job = {};
};

class Pool {
 public:
  // Returns false, having done nothing, if the pool is in use.
  bool TryRun(Job job) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    job.threads = StartWorkers(job.threads);
    for (int i = 0; i < job.threads && job.chunks_per_thread > 1; ++i)
      seats_[i].chunks_taken.store(0, std::memory_order_relaxed);
    for (int i = 1; i < job.threads; ++i) {
      seats_[i].job = job;
      if (seats_[i].state.exchange(kPosted) != kAsleep) continue;
      steering_[i].AwayFromThisCore();
      seats_[i].state.notify_one();
    }
    Work(job, 0);
    for (int i = 1; i < job.threads; ++i) {
      if (Recall(seats_[i])) Work(job, i);
    }
    std::exception_ptr error;
    if (failed_.load(std::memory_order_relaxed)) {
      error = std::exchange(error_, nullptr);
      failed_ = false;
    }
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  // Returns how many of the `wanted` threads there are.
  int StartWorkers(int wanted) {
    // Fewer threads give the same answers.
    const auto start = [this] {
      steering_[started_].Attach(StartThread([this, self = started_] { Serve(self); }));
      steering_[started_].AwayFromThisCore();
    };
    while (started_ < wanted && Catching(start).ok()) ++started_;
    return std::min(started_, wanted);
  }

  void RunChunk(const Job& job, int64_t chunk) {
    const int64_t chunks = int64_t{job.threads} * job.chunks_per_thread;
    try {
      job.body(job.count * chunk / chunks, job.count * (chunk + 1) / chunks);
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void Work(const Job& job, int self) {
    // A short job is over before a look at another core's counter would pay.
    if (job.chunks_per_thread == 1) return RunChunk(job, self);
    for (int k = 0; k < job.threads; ++k) {
      const int owner = (self + k) % job.threads;
      std::atomic<int32_t>& taken = seats_[owner].chunks_taken;
      while (taken.load(std::memory_order_relaxed) < job.chunks_per_thread) {
        const int32_t local = taken.fetch_add(1, std::memory_order_relaxed);
        if (local < job.chunks_per_thread)
          RunChunk(job, int64_t{owner} * job.chunks_per_thread + local);
      }
    }
  }

  // Waits for a worker that took the job. From one that has not woken yet, takes the job back, and
  // says so.
  static bool Recall(Seat& seat) {
    int32_t state = seat.state.load(std::memory_order_acquire);
    if (state == kPosted && seat.state.compare_exchange_strong(state, kIdle)) return true;
    SpinUntil([&] { return seat.state.load(std::memory_order_acquire) != kWorking; });
    return false;
  }

  static void AwaitJob(Seat& seat, Steering& steering) {
    auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (uint32_t spins = 1;; ++spins) {
      int32_t state = seat.state.load(std::memory_order_relaxed);
      if (state == kPosted && seat.state.compare_exchange_strong(state, kWorking)) return;
      SpinPause();
      if (spins % 128 != 0) continue;
      steering.Release();
      if (std::chrono::steady_clock::now() < deadline) continue;
      state = kIdle;
      if (seat.state.compare_exchange_strong(state, kAsleep)) seat.state.wait(kAsleep);
      deadline = std::chrono::steady_clock::now() + kSpinTime;
    }
  }

  [[noreturn]] void Serve(int self) {
    const FloatModeScope float_mode;
    Seat& seat = seats_[self];
    while (true) {
      AwaitJob(seat, steering_[self]);
      Work(Job(seat.job), self);
      seat.state.store(kIdle, std::memory_order_release);
    }
  }

  Seat seats_[kMaxThreads];
  Steering steering_[kMaxThreads];
  alignas(kAlignment) std::atomic<bool> busy_ = false;
  std::atomic<bool> failed_ = false;
  int started_ = 1;
  std::exception_ptr error_;
};

// Never destroyed: workers may still be spinning when the process exits.
Pool& ThePool() {
  static Pool* const pool = [] {
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&ThePool()); });
    return new Pool;
  }();
  return *pool;
}

// The caller takes whatever the pool's threads have not begun, so a pool that is busy, or that the
// caller belongs to, holds nothing up. A task that starts late finds nothing left.
void RunOnOtherPool(ThreadPoolInterface& pool, int64_t count, int threads, RangeBody body) {
  struct Progress {
    std::atomic<int> begun = 0, ended = 0;
    std::once_flag failed;
    std::exception_ptr error;
  };
  const auto progress = std::make_shared<Progress>();
  const auto work = [=] {
    const ComputeScope alone(1);
    for (int part = progress->begun++; part < threads; part = progress->begun++) {
      try {
        body(count * part / threads, count * (part + 1) / threads);
      } catch (...) {
        std::call_once(progress->failed, [&] { progress->error = std::current_exception(); });
      }
      ++progress->ended;
      progress->ended.notify_one();
    }
  };
  Catching([&] {
    for (int i = 1; i < threads; ++i) pool.Schedule(work);
  }).IgnoreError();
  work();
  for (int ended = 0; ended < threads; ended = progress->ended) progress->ended.wait(ended);
  if (progress->error) std::rethrow_exception(progress->error);
}

}  // namespace

ComputeScope::ComputeScope(int threads)
    : saved_threads_(std::exchange(thread_budget, std::min(threads, kMaxThreads))) {}

ComputeScope::~ComputeScope() { thread_budget = saved_threads_; }

int ThreadsFor(double nanoseconds) {
  const double worthwhile = 2 * nanoseconds / kLeastParallelNanoseconds;
  return static_cast<int>(std::clamp<double>(worthwhile, 1, thread_budget));
}

void RunOnPool(int64_t count, double nanoseconds, RangeBody body, int64_t grain) {
  auto threads = static_cast<int32_t>(std::min<int64_t>(ThreadsFor(nanoseconds), count));
  if (ThreadPoolInterface* pool = threads > 1 ? RunContext::Current().pool : nullptr)
    return RunOnOtherPool(*pool, count, threads, body);
  if (const int others = threads > 1 ? OtherCallers() : 0) {
    static const int cores = UsableCores();
    threads = std::min(threads, cores - others);
  }
  if (threads > 1) {
    const auto most =
        static_cast<double>(std::clamp<int64_t>(count / threads / grain, 1, kMaxChunksPerThread));
    const auto chunks =
        static_cast<int32_t>(std::clamp(nanoseconds / threads / kChunkNanoseconds, 1.0, most));
    const ComputeScope alone(1);  // Within the body, as on the workers.
    if (ThePool().TryRun({body, count, chunks, threads})) return;
  }
  body(0, count);
}

}  // namespace runnel
