#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>

#include "kernels/reduce.h"

namespace runnel {

// Whether an array has no NaN and no infinity, found out at first need. Thread-safe.
template <class T>
class Finiteness {
 public:
  Finiteness(const T* data, int64_t count) : data_(data), count_(count) {}

  // Also false if the sum overflows.
  bool Holds() const {
    if (state_.load(std::memory_order_relaxed) == State::kUnknown) {
      T sum = 0;
      Scratch scratch;
      Reduce(Reduction::kSum, {1, count_, 1}, data_, &sum, scratch);
      state_.store(std::isfinite(sum) ? State::kYes : State::kNo, std::memory_order_relaxed);
    }
    return state_.load(std::memory_order_relaxed) == State::kYes;
  }

 private:
  enum class State : uint8_t { kUnknown, kYes, kNo };

  const T* data_;
  int64_t count_;
  mutable std::atomic<State> state_ = State::kUnknown;
};

}  // namespace runnel
