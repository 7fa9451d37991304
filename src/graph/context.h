#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "core/tensor.h"
#include "graph/call.h"

namespace runnel {

// What a kernel works on. The outputs are allocated already, unless the op has the trait
// kAllocates.
class Context {
 public:
  // `tensors` has the inputs, then the outputs. Bit i of `last_uses` says that input i dies here.
  Context(const Call& call, Tensor* const* tensors, Scratch& scratch, uint64_t last_uses = 0)
      : call_(call), tensors_(tensors), scratch_(scratch), last_uses_(last_uses) {}

  const Call& call() const { return call_; }
  Scratch& scratch() const { return scratch_; }

  // The inputs, then the outputs.
  const Tensor& operand(int i) const { return *tensors_[i]; }
  const Tensor& in(int i) const { return *tensors_[i]; }
  Tensor& out(int i = 0) const { return *tensors_[call_.arity() + i]; }
  template <class T>
  T* in(int i) const {
    return in(i).data<T>();
  }
  template <class T>
  T* out(int i = 0) const {
    return out(i).data<T>();
  }

  Tensor& Allocate(int i, const Shape& shape) const {
    return out(i) = Tensor(call_.out_dtype(i), shape);
  }

  // The input, moved out if this is its last use. Then the kernel may be its only owner.
  Tensor Take(int i) const {
    return i < 64 && (last_uses_ >> i & 1) ? std::move(*tensors_[i]) : *tensors_[i];
  }

 private:
  const Call& call_;
  Tensor* const* tensors_;
  Scratch& scratch_;
  uint64_t last_uses_;
};

}  // namespace runnel
