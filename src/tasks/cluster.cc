#include "tasks/cluster.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>

#include "core/callers.h"
#include "core/cpu.h"
#include "core/heap.h"
#include "core/spawn.h"
#include "tasks/plugin.h"

namespace runnel {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Kind = Letter::Kind;

// A waiter only yields for this long, which covers most replies. MPI moves a parcel only while it
// is called, so that gets longer.
constexpr Clock::duration kEagerTime = 300us;
constexpr Clock::duration kEagerTimeWhileMoving = 200ms;
// The shortest is about what a timer can do. The longest is how late an idle task answers.
constexpr Clock::duration kShortestSleep = 50us;
constexpr Clock::duration kLongestSleep = 2ms;

std::atomic<Cluster*> the_cluster = nullptr;
bool forked = false;

thread_local std::vector<std::function<void()>>* postponed = nullptr;

}  // namespace

std::string NameTasks(std::span<const int> tasks) {
  return fmt::format("task{} {}", tasks.size() == 1 ? "" : "s", fmt::join(tasks, ", "));
}

Cluster& Cluster::Join(Reader reader) {
  // Never destroyed: it serves the other tasks while the process exits.
  static Cluster* const cluster = [&] {
    Cluster* joined = the_cluster = new Cluster(reader);
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    RecycleLargeBuffers();
    if (joined->place_.any_thread) StartThread([joined] { joined->DriveInBackground(); });
    return joined;
  }();
  cluster->ThrowIfEnded();
  return *cluster;
}

Cluster::Cluster(Reader reader)
    : reader_(reader),
      transport_(OpenTransport([](bool orderly) {
        if (Cluster* cluster = the_cluster) cluster->End(orderly);
      })),
      place_(transport_.place()),
      peers_(place_.tasks) {}

int Cluster::cores() const {
  const int machine = static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(machine / place_.neighbors, 1, UsableCores());
}

void Cluster::ThrowIfEnded() const {
  if (forked) Fail(Code::kFailedPrecondition, "a child of fork() cannot use its parent's cluster");
  if (ended_) ThrowIfError(cause_);
}

void Cluster::Enqueue(int task, const Letter& letter) {
  std::list<Outgoing> one;
  one.push_back({task, Envelope(letter)});
  const std::lock_guard lock(mutex_);
  if (closed_ && letter.kind != Kind::kFarewell) Fail(Code::kUnavailable, "all tasks have exited");
  closed_ = letter.kind == Kind::kFarewell;
  outbox_.splice(outbox_.end(), one);
}

void Cluster::Post(int task, const Letter& letter) {
  ThrowIfEnded();
  Enqueue(task, letter);
  last_event_ = Clock::now();
  Drive(false);
}

bool Cluster::Drive(bool reading) {
  if (!place_.any_thread && std::this_thread::get_id() != opener_) return false;
  if (driving_.exchange(true, std::memory_order_acquire)) return false;
  std::vector<std::function<void()>> later;
  postponed = &later;
  bool eventful = false;
  const Status status = Catching([&] {
    if (ended_) return;
    eventful = Send();
    if (!reading || !Read()) return;
    eventful = true;
    Send();
  });
  if (!status.ok()) Break(status);
  postponed = nullptr;
  moving_ = !sending_.empty() || receiving_ > 0;
  if (eventful) last_event_ = Clock::now();
  driving_.store(false, std::memory_order_release);
  for (const auto& work : later) work();
  if (eventful && reading) news_.notify_all();
  return eventful;
}

void Cluster::Later(std::function<void()> work) {
  postponed ? postponed->push_back(std::move(work)) : work();
}

bool Cluster::Send() {
  std::unique_lock lock(mutex_);
  const auto fresh = outbox_.empty() ? sending_.end() : outbox_.begin();
  sending_.splice(sending_.end(), outbox_);
  lock.unlock();
  for (auto next = fresh; next != sending_.end(); ++next) {
    moving_ = true;
    auto& [task, envelope, requests] = *next;
    requests.push_back(transport_.SendLetter(task, envelope.bytes()));
    if (!envelope.parcel().empty())
      requests.push_back(transport_.SendParcel(task, envelope.parcel()));
  }
  return sending_.remove_if([&](Outgoing& outgoing) {
    std::erase_if(outgoing.requests, [&](auto request) { return transport_.IsOver(request); });
    return outgoing.requests.empty();
  }) > 0;
}

bool Cluster::Read() {
  bool eventful = false;
  std::string bytes;
  while (const std::optional<int> sender = transport_.TakeLetter(bytes)) {
    Incoming& incoming = peers_[*sender].incoming.emplace_back(Incoming{{bytes, *sender}});
    if (const std::span<char> parcel = incoming.envelope.parcel(); !parcel.empty())
      incoming.parcel = transport_.ReceiveParcel(*sender, parcel);
    ++receiving_;
    eventful = true;
  }
  for (auto peer = peers_.begin(); peer != peers_.end() && receiving_ > 0; ++peer) {
    for (std::deque<Incoming>& queue = peer->incoming; !queue.empty(); queue.pop_front()) {
      auto& [envelope, parcel] = queue.front();
      if (parcel && !transport_.IsOver(*parcel)) break;
      --receiving_;
      eventful = true;
      Note(std::move(envelope).Open());
    }
  }
  return eventful;
}

void Cluster::Note(Letter letter) {
  Peer& peer = peers_[letter.sender];
  if (letter.kind == Kind::kBarrier) {
    ++peer.barriers;
  } else if (letter.kind == Kind::kFarewell) {
    peer.gone = true;
  } else {
    if (letter.kind == Kind::kExit) peer.exited = true;
    reader_(*this, std::move(letter));
  }
}

// A letter has been lost, so nothing can be trusted to arrive. To the reader, all have exited.
void Cluster::Break(const Status& cause) {
  cause_ = {Code::kUnavailable,
            fmt::format("task {} has lost touch with the others: {}", task(), cause.message())};
  ended_ = true;
  Letter exit = {.kind = Kind::kExit, .code = cause_.code(), .text = cause_.message()};
  const auto tell = [this, exit]() mutable {
    for (; exit.sender < tasks(); ++exit.sender)
      Catching([&] { reader_(*this, exit); }).IgnoreError();
  };
  // This thread may hold the reader's locks.
  Catching([&] { Spawn(tell); }).IgnoreError();
}

void Cluster::Advance(Time since) {
  ThrowIfEnded();
  const Time now = Clock::now();
  last_wait_ = now;
  if (Drive(true)) return;
  const Clock::duration idle = now - std::max(since, last_event_.load());
  if (idle < (moving_ ? kEagerTimeWhileMoving : kEagerTime)) return std::this_thread::yield();
  const CallerPause pause;
  std::unique_lock lock(mutex_);
  news_.wait_for(lock, std::min(idle / 8, moving_ ? kShortestSleep : kLongestSleep));
}

bool Cluster::Await(FunctionRef<bool()> done, Deadline deadline) {
  for (const Time since = Clock::now(); !done(); Advance(since)) {
    ThrowIfStopped();
    if (Clock::now() >= deadline) return false;
  }
  return true;
}

void Cluster::DriveInBackground() {
  while (!ended_) {
    if (Clock::now() - last_wait_.load() < kLongestSleep / 2) {
      std::this_thread::sleep_for(kLongestSleep / 2);
      continue;
    }
    Drive(true);
    const Clock::duration idle = Clock::now() - last_event_.load();
    if (moving_ && idle < kEagerTimeWhileMoving) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::clamp(idle / 2, kShortestSleep, kLongestSleep));
    }
  }
}

void Cluster::Barrier(int64_t timeout_ms) {
  const int64_t number = ++barriers_;
  for (int other = 0; other < tasks(); ++other) Post(other, {.kind = Kind::kBarrier});
  std::vector<int> missing;
  const auto all_here = [&] {
    missing.clear();
    for (int other = 0; other < tasks(); ++other) {
      const bool exited = peers_[other].exited;
      if (peers_[other].barriers >= number) continue;
      if (exited)
        Fail(Code::kUnavailable, "task {} has exited without reaching the barrier", other);
      missing.push_back(other);
    }
    return missing.empty();
  };
  if (!Await(all_here, DeadlineAfter(timeout_ms)))
    Fail(Code::kDeadlineExceeded, "{} did not reach the barrier in time", NameTasks(missing));
}

// A task goes on serving until all have exited. A second round then tells each that no more letters
// will come, so that MPI ends with none on the way.
void Cluster::End(bool orderly) {
  const auto round = [&](Kind kind, std::atomic<bool> Peer::* heard) {
    // Its own comes last, so to hear it is to know that the others are on their way.
    for (int i = 1; i <= tasks(); ++i) Enqueue((task() + i) % tasks(), {.kind = kind});
    Await([&] { return std::ranges::all_of(peers_, heard) && !moving_; });
  };
  if (orderly && !forked) {
    Catching([&] {
      round(Kind::kExit, &Peer::exited);
      round(Kind::kFarewell, &Peer::gone);
    }).IgnoreError();
  }
  // No thread may be in MPI when it ends; but a failing process must not wait for another.
  const Deadline deadline = orderly ? Deadline::max() : DeadlineAfter(1000);
  while (!forked && driving_.exchange(true)) {
    if (Clock::now() >= deadline) return;
    std::this_thread::sleep_for(kShortestSleep);
  }
  if (ended_) return;
  cause_ = {Code::kUnavailable, "MPI has been finalized"};
  ended_ = true;
}

}  // namespace runnel
