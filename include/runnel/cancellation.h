#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

namespace runnel {

using CancellationToken = int64_t;
using CancelCallback = std::function<void()>;

// Stops the runs that were given it: each ends with CANCELLED at its next step or turn of a loop.
// Thread-safe.
class CancellationManager {
 public:
  CancellationManager() = default;
  // Is also cancelled when `parent` is, which must outlive it.
  explicit CancellationManager(CancellationManager* parent);
  CancellationManager(const CancellationManager&) = delete;
  CancellationManager& operator=(const CancellationManager&) = delete;
  ~CancellationManager();

  // The first call runs the callbacks, on this thread.
  void StartCancel();
  bool IsCancelled() const { return cancelled_.load(std::memory_order_acquire); }

  CancellationToken get_cancellation_token() { return next_token_++; }
  // False, with nothing registered, if it is cancelled already.
  bool RegisterCallback(CancellationToken token, CancelCallback callback);
  // False if it is cancelled; then the callback has returned, unless it is the one who asks.
  bool DeregisterCallback(CancellationToken token);

 private:
  std::atomic<bool> cancelled_ = false;
  std::atomic<CancellationToken> next_token_ = 0;
  std::recursive_mutex mutex_;  // Held while the callbacks run.
  std::map<CancellationToken, CancelCallback> callbacks_;
  CancellationManager* parent_ = nullptr;
  CancellationToken parent_token_ = 0;
};

}  // namespace runnel
