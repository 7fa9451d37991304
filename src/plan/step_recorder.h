#pragma once

#include <chrono>
#include <mutex>
#include <span>

#include "plan/plan.h"
#include "runnel/config.h"

namespace runnel {

// Adds the times of plans' steps to a message. Thread-safe.
class StepRecorder {
 public:
  using Time = std::chrono::system_clock::time_point;

  StepRecorder(const Devices& devices, StepStats& stats) : devices_(devices), stats_(stats) {}

  // Step i ran from times[i] to times[i + 1].
  void Record(const Plan& plan, std::span<const Time> times);

 private:
  const Devices& devices_;
  std::mutex mutex_;
  StepStats& stats_;
};

}  // namespace runnel
