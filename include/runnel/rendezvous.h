#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "runnel/cancellation.h"
#include "runnel/tensor.h"

namespace runnel {

// Where tensors pass from one device or caller to another. Each key is a queue: sending never
// waits, and receivers are served in order. Thread-safe.
class Rendezvous {
 public:
  struct Args {
    CancellationManager* cancellation_manager = nullptr;  // Ends a wait.
  };
  struct ParsedKey {
    std::string src_device, dst_device, edge_name;
    uint64_t src_incarnation = 0;
    std::string full_key;
  };
  // A dead tensor is one from a branch that was not taken. It has no value.
  using DoneCallback = std::function<void(const Status&, const Args& send_args,
                                          const Args& recv_args, const Tensor&, bool is_dead)>;

  static std::string CreateKey(std::string_view src_device, uint64_t src_incarnation,
                               std::string_view dst_device, std::string_view name);
  static Status ParseKey(std::string_view key, ParsedKey* parsed);

  virtual ~Rendezvous() = default;

  virtual Status Send(const ParsedKey& key, const Args& args, const Tensor& value,
                      bool is_dead) = 0;
  // Calls `done` now if the value is there, and else on the thread that sends or cancels.
  virtual void RecvAsync(const ParsedKey& key, const Args& args, DoneCallback done) = 0;
  // Fails all that wait, and all later calls, with `status`, which must be an error.
  virtual void StartAbort(const Status& status) = 0;

  // Waits; for at most `timeout_ms`, if that is positive.
  Status Recv(const ParsedKey& key, const Args& args, Tensor* value, bool* is_dead,
              int64_t timeout_ms = 0);

 protected:
  // One turn of a wait that began at `since`, for a rendezvous whose receivers must help to move
  // the tensors. False if they need not.
  virtual bool Advance(std::chrono::steady_clock::time_point /*since*/) { return false; }
};

// Within one process. Deleting it aborts the receivers that still wait.
class LocalRendezvous final : public Rendezvous {
 public:
  LocalRendezvous() = default;
  ~LocalRendezvous() override;

  Status Send(const ParsedKey& key, const Args& args, const Tensor& value, bool is_dead) override;
  void RecvAsync(const ParsedKey& key, const Args& args, DoneCallback done) override;
  void StartAbort(const Status& status) override;
  // Nothing more will be sent: the receivers that wait, and later ones that find no value, fail.
  void Close(const Status& status);

 private:
  // A value that waits for a receiver, or, if `done` is set, a receiver that waits for a value.
  struct Item {
    Args args;
    Tensor value = {};
    bool is_dead = false;
    DoneCallback done = {};
    CancellationToken token = 0;

    void Finish(const Status& status, const Item& sent) const;
  };

  void Cancel(const std::string& key, const CancellationManager* manager, CancellationToken token);

  std::mutex mutex_;
  Status status_, closed_;
  std::multimap<std::string, Item> items_;  // Those of one key are of one kind, the oldest first.
};

}  // namespace runnel
