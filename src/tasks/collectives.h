#pragma once

#include <atomic>
#include <memory>

#include "core/cancellation.h"
#include "core/tensor.h"
#include "tasks/meetings.h"
#include "tasks/transport.h"

namespace runnel {

// One member's collective, from its start to its end. It owns its memory, so a step that gives up
// on it need not wait.
struct Collective : Object {
  enum class Kind : uint8_t { kReduce, kGather, kBroadcast };

  void Settle(const Status& outcome) {
    status = outcome;
    settled.store(true, std::memory_order_release);
  }

  Kind kind = Kind::kReduce;
  Transport::Reduction reduction = Transport::Reduction::kAdd;
  Arrival arrival;
  Tensor share;  // What this member gives to a gather.
  Tensor data;   // The result. At first, what it gives to a reduction or a broadcast.

  std::atomic<bool> settled = false;
  Status status;
};

// Where members meet. Thread-safe.
class Collectives {
 public:
  virtual ~Collectives() = default;

  // Never waits.
  virtual void Start(const std::shared_ptr<Collective>& collective) = 0;
  // Returns once it is settled. Throws if the deadline passes, or if the run must stop.
  virtual void Await(const Collective& collective, Deadline deadline) = 0;
};

}  // namespace runnel
