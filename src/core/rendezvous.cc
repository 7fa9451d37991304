#include "runnel/rendezvous.h"

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <optional>
#include <ranges>

#include "core/callers.h"
#include "core/cancellation.h"
#include "core/error.h"

namespace runnel {
namespace {

// How often a receiver that waits looks whether its run has been stopped.
constexpr std::chrono::milliseconds kPollInterval{2};

Status Cancelled() { return {Code::kCancelled, "the receive was cancelled"}; }

}  // namespace

// The last part is TensorFlow's frame and turn. Receivers are served in order, so it never varies.
std::string Rendezvous::CreateKey(std::string_view src_device, uint64_t src_incarnation,
                                  std::string_view dst_device, std::string_view name) {
  return fmt::format("{};{:016x};{};{};0:0", src_device, src_incarnation, dst_device, name);
}

Status Rendezvous::ParseKey(std::string_view key, ParsedKey* parsed) {
  return Catching([&] {
    std::vector<std::string> parts;
    for (const auto part : std::views::split(key, ';'))
      parts.emplace_back(part.begin(), part.end());
    uint64_t incarnation = 0;
    Require(parts.size() == 5 && std::ranges::count(parts, "") == 0 &&
                std::from_chars(parts[1].data(), parts[1].data() + parts[1].size(), incarnation, 16)
                        .ptr == parts[1].data() + parts[1].size(),
            "'{}' is not a rendezvous key", key);
    Required(parsed, "parsed") = {parts[0], parts[2], parts[3], incarnation, std::string(key)};
  });
}

Status Rendezvous::Recv(const ParsedKey& key, const Args& args, Tensor* value, bool* is_dead,
                        int64_t timeout_ms) {
  if (value == nullptr || is_dead == nullptr)
    return {Code::kInvalidArgument, "'value' or 'is_dead' is null"};
  std::mutex mutex;
  std::condition_variable arrived;
  std::optional<Status> outcome;
  CancellationManager withdrawal(args.cancellation_manager);
  RecvAsync(key, {&withdrawal},
            [&](const Status& status, const Args&, const Args&, const Tensor& sent, bool dead) {
              const std::lock_guard lock(mutex);
              *value = sent;
              *is_dead = dead;
              outcome = status;
              arrived.notify_one();
            });
  const Deadline deadline = DeadlineAfter(timeout_ms);
  Status stop;
  const CallerPause pause;
  std::unique_lock lock(mutex);
  const auto since = Deadline::clock::now();
  while (!outcome) {
    lock.unlock();
    const bool advanced = Advance(since);
    lock.lock();
    if (!advanced) arrived.wait_for(lock, kPollInterval, [&] { return outcome.has_value(); });
    if (outcome) break;
    stop.Update(Catching(ThrowIfStopped));
    if (Deadline::clock::now() >= deadline)
      stop.Update({Code::kDeadlineExceeded, fmt::format("nothing came for '{}'", key.edge_name)});
    if (stop.ok()) continue;
    lock.unlock();
    withdrawal.StartCancel();
    lock.lock();
  }
  const Status status = outcome.value_or(stop);
  return status.ok() || stop.ok() ? status : stop;
}

void LocalRendezvous::Item::Finish(const Status& status, const Item& sent) const {
  if (args.cancellation_manager) args.cancellation_manager->DeregisterCallback(token);
  done(status, sent.args, args, sent.value, sent.is_dead);
}

LocalRendezvous::~LocalRendezvous() {
  if (!items_.empty()) StartAbort({Code::kCancelled, "the rendezvous was deleted"});
}

Status LocalRendezvous::Send(const ParsedKey& key, const Args& args, const Tensor& value,
                             bool is_dead) {
  return Catching([&] {
    Item sent = {args, value && !is_dead ? value.Retained() : Tensor(), is_dead};
    std::unique_lock lock(mutex_);
    ThrowIfError(status_);
    const auto first = items_.lower_bound(key.full_key);
    if (first == items_.end() || first->first != key.full_key || !first->second.done) {
      items_.emplace(key.full_key, std::move(sent));
      return;
    }
    const auto receiver = items_.extract(first);
    lock.unlock();
    receiver.mapped().Finish({}, sent);
  });
}

void LocalRendezvous::RecvAsync(const ParsedKey& key, const Args& args, DoneCallback done) {
  Item receiver = {.args = args, .done = std::move(done)};
  CancellationManager* manager = args.cancellation_manager;
  // Registering comes first, since a callback takes the manager's lock and then this one.
  if (manager) {
    receiver.token = manager->get_cancellation_token();
    manager->RegisterCallback(receiver.token,
                              [this, key = key.full_key, manager, token = receiver.token] {
                                Cancel(key, manager, token);
                              });
  }
  std::unique_lock lock(mutex_);
  Status status = manager && manager->IsCancelled() ? Cancelled() : status_;
  const auto first = items_.lower_bound(key.full_key);
  const bool there = first != items_.end() && first->first == key.full_key && !first->second.done;
  if (!there) status.Update(closed_);
  if (status.ok() && !there) {
    items_.emplace(key.full_key, std::move(receiver));
    return;
  }
  const Item sent = status.ok() ? std::move(items_.extract(first).mapped()) : Item();
  lock.unlock();
  receiver.Finish(status, sent);
}

void LocalRendezvous::Cancel(const std::string& key, const CancellationManager* manager,
                             CancellationToken token) {
  std::unique_lock lock(mutex_);
  const auto [first, last] = items_.equal_range(key);
  const auto found = std::find_if(first, last, [&](const auto& entry) {
    const Item& item = entry.second;
    return item.done && item.args.cancellation_manager == manager && item.token == token;
  });
  if (found == last) return;
  const auto receiver = items_.extract(found);
  lock.unlock();
  receiver.mapped().Finish(Cancelled(), {});
}

void LocalRendezvous::Close(const Status& status) {
  std::unique_lock lock(mutex_);
  closed_.Update(status);
  std::vector<Item> receivers;
  std::erase_if(items_, [&](const auto& entry) {
    if (entry.second.done) receivers.push_back(entry.second);
    return entry.second.done != nullptr;
  });
  lock.unlock();
  for (const Item& receiver : receivers) receiver.Finish(status, {});
}

void LocalRendezvous::StartAbort(const Status& status) {
  std::unique_lock lock(mutex_);
  status_.Update(status.ok() ? Status(Code::kAborted, "the rendezvous was aborted") : status);
  const Status cause = status_;
  const auto items = std::exchange(items_, {});
  lock.unlock();
  for (const auto& [key, item] : items) {
    if (item.done) item.Finish(cause, {});
  }
}

}  // namespace runnel
