// The processes that were started together, and the letters between them.
//
// One thread at a time *drives*: it calls the transport, and hands over the letters that have come.
// Whoever waits drives, so a reply needs no second thread to wake. A background thread drives while
// nobody waits, which serves other tasks and overlaps transfers with computing. All of them yield
// between turns, and sleep ever longer while nothing happens.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "core/cancellation.h"
#include "runnel/function_ref.h"
#include "tasks/letter.h"
#include "tasks/transport.h"

namespace runnel {

class Cluster {
 public:
  using Time = std::chrono::steady_clock::time_point;
  // Is given each task's letters in order, by the driver. It must not wait.
  using Reader = void (*)(Cluster& cluster, Letter letter);

  // The process's one cluster. The first call waits for the other tasks to make theirs.
  static Cluster& Join(Reader reader);

  int task() const { return place_.task; }
  int tasks() const { return place_.tasks; }
  // This task's share of its machine.
  int cores() const;

  // Never waits. The tensor's memory is shared until it has gone.
  void Post(int task, const Letter& letter);

  // One turn of a wait that began at `since`.
  void Advance(Time since);
  // False if the deadline comes first. Throws if the run on this thread must stop.
  bool Await(FunctionRef<bool()> done, Deadline deadline = Deadline::max());
  void Barrier(int64_t timeout_ms);

  // For the reader.
  Transport& transport() const { return transport_; }
  // Runs `work` once this thread no longer drives.
  static void Later(std::function<void()> work);

 private:
  struct Outgoing {
    int task;
    Envelope envelope;
    std::vector<Transport::Request> requests = {};
  };
  struct Incoming {
    Envelope envelope;
    std::optional<Transport::Request> parcel = {};
  };
  struct Peer {
    std::deque<Incoming> incoming;  // The driver's.
    std::atomic<int64_t> barriers = 0;
    std::atomic<bool> exited = false, gone = false;
  };

  explicit Cluster(Reader reader);

  // Returns whether anything happened. Does nothing if this thread cannot drive now.
  bool Drive(bool reading);
  bool Send();
  bool Read();
  void Note(Letter letter);
  void Break(const Status& cause);
  void Enqueue(int task, const Letter& letter);
  void ThrowIfEnded() const;

  void DriveInBackground();
  void End(bool orderly);

  const Reader reader_;
  Transport& transport_;
  const Transport::Place place_;
  const std::thread::id opener_ = std::this_thread::get_id();

  std::vector<Peer> peers_;
  std::atomic<int64_t> barriers_ = 0;

  std::atomic<bool> driving_ = false;
  std::list<Outgoing> sending_;       // The driver's.
  int64_t receiving_ = 0;             // The driver's: how many letters the peers hold.
  std::atomic<bool> moving_ = false;  // There are such.
  std::atomic<Time> last_event_, last_wait_;

  std::mutex mutex_;
  std::condition_variable news_;  // Wakes the waiters when another thread has read something.
  std::list<Outgoing> outbox_;
  bool closed_ = false;

  Status cause_;  // Set before `ended_`.
  std::atomic<bool> ended_ = false;
};

// "task 1", or "tasks 1, 3".
std::string NameTasks(std::span<const int> tasks);

}  // namespace runnel
