#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/shape.h"

namespace runnel {

// A dense row-major array. Copies share their elements.
//
// A tensor either keeps its memory alive or merely borrows it, from a plan's arena or from a feed.
// Whatever stores a tensor beyond the current step must store Retained().
class Tensor {
 public:
  // Holds nothing, and converts to false.
  Tensor() = default;
  // Plain elements are left uninitialised.
  Tensor(DType dtype, const Shape& shape);
  // Elements at `data`, which `buffer` keeps alive; an empty buffer makes the tensor borrow them.
  Tensor(DType dtype, const Shape& shape, void* data, Buffer buffer = {});

  static Tensor Zeros(DType dtype, const Shape& shape);
  // A scalar of a real or bool dtype.
  static Tensor Scalar(DType dtype, double value);
  static Tensor String(std::string_view text);
  static Tensor OfObject(DType dtype, Handle object);
  // An int32 or int64 vector.
  static Tensor OfInts(IntSpan values, DType dtype = DType::kInt64);

  explicit operator bool() const { return dtype_ != DType::kInvalid; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  int64_t dim(int axis) const { return shape_[axis]; }
  int64_t count() const { return count_; }
  int64_t bytes() const { return count_ * ElementSize(dtype_); }
  const Buffer& buffer() const { return buffer_; }

  // T must have the size of the dtype; nothing checks that.
  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }
  template <class T>
  std::span<T> flat() const {
    return {data<T>(), static_cast<size_t>(count_)};
  }
  // The only element. Throws if there are more or none.
  template <class T>
  T& item() const {
    Require(count_ == 1, "expected a scalar, got the shape {}", shape_);
    return *data<T>();
  }
  // The object that a resource or variant scalar points to. `kind` names T in the error.
  template <class T>
  T& object(std::string_view kind) const {
    T* object = IsHandle(dtype_) ? dynamic_cast<T*>(item<Handle>().get()) : nullptr;
    Require(object != nullptr, "the handle does not refer to a {}", kind);
    return *object;
  }

  // The elements of an integer tensor.
  Ints ToInts() const;
  // The only element of an integer tensor, and of a real or bool tensor.
  int64_t ToInt() const;
  double ToDouble() const;

  // The elements from `offset` on, seen in another shape. They must be there.
  Tensor View(const Shape& shape, int64_t offset = 0) const;
  Tensor Copy() const;
  // A tensor that keeps its memory alive: this one, or a copy if this one borrows.
  Tensor Retained() const { return buffer_ ? *this : Copy(); }
  // Borrows the elements of `other`.
  void Borrow(const Tensor& other) {
    dtype_ = other.dtype_;
    shape_ = other.shape_;
    count_ = other.count_;
    data_ = other.data_;
    buffer_ = {};
  }
  void Reset() {
    dtype_ = DType::kInvalid;
    buffer_ = {};
  }

  // Same dtype, shape and bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  DType dtype_ = DType::kInvalid;
  Shape shape_;
  int64_t count_ = 0;
  void* data_ = nullptr;
  Buffer buffer_;
};

// Copies `count` elements between tensors of one dtype.
void CopyElements(const Tensor& from, int64_t from_offset, const Tensor& to, int64_t to_offset,
                  int64_t count);

// One element of a real, bool or string tensor as text. Strings are quoted and escaped.
std::string ElementToString(const Tensor& tensor, int64_t index);

}  // namespace runnel
