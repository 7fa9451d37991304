#include "core/spawn.h"

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "core/error.h"

namespace runnel {
namespace {

constexpr std::chrono::seconds kIdleTime{1};

struct Waiting {
  std::mutex mutex;
  std::condition_variable posted;
  std::deque<std::function<void()>> tasks;  // Never more than there are idle threads.
  size_t idle = 0;
};

// Never destroyed: threads may still wait when the process exits.
Waiting& TheWaiting() {
  static Waiting* const waiting = [] {
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&TheWaiting()); });
    return new Waiting;
  }();
  return *waiting;
}

void Serve(std::function<void()> task) {
  Waiting& waiting = TheWaiting();
  while (true) {
    std::exchange(task, nullptr)();
    std::unique_lock lock(waiting.mutex);
    ++waiting.idle;
    waiting.posted.wait_for(lock, kIdleTime, [&] { return !waiting.tasks.empty(); });
    --waiting.idle;
    if (waiting.tasks.empty()) return;
    task = std::move(waiting.tasks.front());
    waiting.tasks.pop_front();
  }
}

}  // namespace

pthread_t StartThread(std::function<void()> body) {
  pthread_t handle = {};
  sigset_t all;
  sigset_t saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  const Status started = Catching([&] {
    std::thread thread([body = std::move(body)] {
      pthread_setname_np(pthread_self(), "runnel");
      body();
    });
    handle = thread.native_handle();
    thread.detach();
  });
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  if (!started.ok()) Fail(Code::kResourceExhausted, "cannot start a thread: {}", started.message());
  return handle;
}

void Spawn(std::function<void()> task) {
  Waiting& waiting = TheWaiting();
  std::unique_lock lock(waiting.mutex);
  if (waiting.idle > waiting.tasks.size()) {
    waiting.tasks.push_back(std::move(task));
    waiting.posted.notify_one();
    return;
  }
  lock.unlock();
  StartThread([task = std::move(task)]() mutable { Serve(std::move(task)); });
}

}  // namespace runnel
