// What tasks send each other.
#pragma once

#include <string>
#include <string_view>

#include "core/tensor.h"

namespace runnel {

// Throws if the tensor is too large to pass between tasks.
void CheckSizeBetweenTasks(const Tensor& tensor);

// A step by the task that began it and its count there. Number 0 is the job itself.
struct StepId {
  int client = 0;
  int64_t number = 0;

  auto operator<=>(const StepId&) const = default;
};

struct Letter {
  enum class Kind : uint8_t {
    // For the cluster.
    kBarrier,
    kExit,      // The sender will begin nothing more.
    kFarewell,  // It will send nothing more.
    // For a job.
    kLeave,   // The sender has deleted its runtime.
    kDefine,  // The plan `numbers[0]` has the recipe in `tensor`.
    kRun,     // Run your parts of that plan, as `step`. `tensor` has the paths that were fed.
    kForget,  // It will not run again.
    // For the rendezvous of `step`.
    kTensor,  // `tensor`, which is empty if dead, has the key `text`.
    kAbort,   // With `code` and `text`.
    // For a job's collectives.
    kArrival,
    kComplaint,
    kVerdict,
  };

  Kind kind = Kind::kBarrier;
  int64_t job = 0;
  StepId step = {};
  Ints numbers = {};
  Code code = Code::kOk;
  std::string text = {};
  Tensor tensor = {};
  int sender = 0;  // Known on arrival.
};

// A letter on its way. A large tensor follows it as a parcel, from and into its own memory.
class Envelope {
 public:
  // Throws if the tensor cannot travel.
  explicit Envelope(const Letter& letter);
  Envelope(std::string_view bytes, int sender);

  std::span<char> bytes() { return bytes_; }
  // Empty if there is none.
  std::span<char> parcel() const;
  // After the parcel has arrived.
  Letter Open() &&;

 private:
  std::string bytes_;
  Tensor parcel_;
  Letter letter_;
  bool encoded_ = false;  // The tensor has strings, and travels as a TensorProto.
};

}  // namespace runnel
