#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "core/gpu.h"
#include "core/tensor.h"
#include "runnel/function_ref.h"

namespace runnel {

// The state behind both reference and resource variables. Thread-safe.
//
// A read shares the value's memory, and an update copies it first if anyone else still holds it.
// So a value that was read never changes. The value moves to a GPU and back as it is needed.
class Variable : public Object {
 public:
  explicit Variable(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  // Says, in the error for a read that comes too soon, what should have been run first.
  void SetRemedy(std::string remedy);

  // Counters that grow with every change, and with every change of shape or dtype.
  const std::atomic<uint64_t>& version() const { return version_; }
  const std::atomic<uint64_t>& shape_version() const { return shape_version_; }

  struct Snapshot {
    Tensor value;  // Empty if uninitialised. If it is on a GPU, its elements may yet change.
    uint64_t version, shape_version;
  };
  Snapshot Peek() const;

  // How much of a snapshot a plan may build in, up to `most`. A variable that has outdated plans
  // before is trusted less, so that training which alternates with inference does not keep
  // recompiling.
  enum class Trust : uint8_t { kNothing, kShape, kValue };
  Trust Speculate(const Snapshot& snapshot, Trust most);

  // Throws FAILED_PRECONDITION if uninitialised, and INVALID_ARGUMENT on another dtype.
  Tensor Read(DType dtype) const;
  // An empty tensor makes the variable uninitialised.
  void Assign(const Tensor& value);
  // Lets `change` write to the value's elements, atomically. Throws as Read() does.
  void Update(DType dtype, FunctionRef<void(const Tensor&)> change);

  // For as long as the lock is held, the elements on the device, to read or to write. Throws as
  // Read() does, and on another shape.
  std::unique_lock<std::mutex> Lock() { return std::unique_lock(mutex_); }
  void* OnGpu(gpu::Device& device, DType dtype, const Shape& shape, bool writes);

 private:
  // The different versions that plans have relied on.
  struct Bets {
    bool Place(uint64_t version);

    int count = 0;
    uint64_t last = 0;
  };
  const Tensor& Either() const { return value_ ? value_ : on_gpu_; }
  void Check(DType dtype) const;
  void Fetch() const;

  const std::string name_;
  mutable std::mutex mutex_;
  std::string remedy_;
  // Whichever of the two is not empty is up to date.
  mutable Tensor value_;
  Tensor on_gpu_;
  int card_ = 0;
  std::atomic<uint64_t> version_ = 0, shape_version_ = 0;
  Bets value_bets_, shape_bets_;
};

}  // namespace runnel
