#pragma once

#include <atomic>
#include <cstdint>

namespace runnel {

// Whether an array has no NaN and no infinity, found out at first need. Thread-safe.
template <class T>
class Finiteness {
 public:
  Finiteness(const T* data, int64_t count) : data_(data), count_(count) {}

  bool Holds() const;

 private:
  enum class State : uint8_t { kUnknown, kYes, kNo };

  const T* data_;
  int64_t count_;
  mutable std::atomic<State> state_ = State::kUnknown;
};

}  // namespace runnel
