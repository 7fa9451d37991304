#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runnel/buffer.h"
#include "runnel/status.h"
#include "runnel/tensor_shape.h"

namespace runnel {

// A tensor's elements: a span, which also takes an index for each axis, as in m(row, column).
template <class T, int kRank>
class TensorMap : public std::span<T> {
 public:
  TensorMap(std::span<T> elements)
    requires(kRank == 1)
      : std::span<T>(elements) {}
  TensorMap(std::span<T> elements, const Shape& shape) : std::span<T>(elements) {
    for (int axis = 1; axis < kRank; ++axis) dims_[axis] = shape[axis];
  }

  T& operator()(std::integral auto... indices) const {
    static_assert(sizeof...(indices) == kRank);
    int64_t offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset = offset * dims_[axis++] + static_cast<int64_t>(indices)), ...);
    return (*this)[offset];
  }
  void setConstant(const T& value) const { std::ranges::fill(*this, value); }
  void setZero() const { setConstant(T()); }

 private:
  std::array<int64_t, kRank> dims_ = {};
};

// A dense row-major array. Copies share their elements.
//
// A tensor either keeps its memory alive or merely borrows it, from a plan's arena or from a feed.
// Whatever stores a tensor beyond the current step must store Retained().
//
// Misuse, and running out of memory, throw a std::exception.
class Tensor {
 public:
  // Holds nothing, and converts to false.
  Tensor() = default;
  // Plain elements are left uninitialised.
  Tensor(DType dtype, const Shape& shape);
  // Elements at `data`, which `buffer` keeps alive; an empty buffer makes the tensor borrow them.
  Tensor(DType dtype, const Shape& shape, void* data, Buffer buffer = {});

  template <class T>
    requires(std::is_arithmetic_v<T> && kDTypeOf<T> != DType::kInvalid)
  explicit Tensor(T value) : Tensor(kDTypeOf<T>, {}) {
    *data<T>() = value;
  }

  // The same for numbers in a GPU's memory, on which all work must be over. Of such a tensor, the
  // host can read only a copy.
  static Tensor OnGpu(DType dtype, const Shape& shape, void* data, Buffer buffer = {});

  static Tensor Zeros(DType dtype, const Shape& shape);
  // A scalar of a numeric or bool dtype.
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
  bool on_gpu() const { return on_gpu_; }

  // T must have the size of the dtype; nothing checks that.
  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }
  // The elements. These throw if T has another size, or the tensor another rank.
  template <class T>
  TensorMap<T, 1> flat() const {
    CheckView(sizeof(T), rank());
    return std::span(data<T>(), count_);
  }
  template <class T, int kRank>
  TensorMap<T, kRank> tensor() const {
    CheckView(sizeof(T), kRank);
    return {std::span(data<T>(), count_), shape_};
  }
  template <class T>
  TensorMap<T, 1> vec() const {
    return tensor<T, 1>();
  }
  template <class T>
  TensorMap<T, 2> matrix() const {
    return tensor<T, 2>();
  }
  template <class T>
  TensorMap<T, 0> scalar() const {
    CheckView(sizeof(T), rank());
    return {std::span(&item<T>(), 1), shape_};
  }
  // The only element. Throws if there are more or none.
  template <class T>
  T& item() const {
    if (count_ != 1 || on_gpu_) FailNotScalar();
    return *data<T>();
  }
  // The object that a resource or variant scalar points to. `kind` names T in the error.
  template <class T>
  T& object(std::string_view kind) const {
    T* object = IsHandle(dtype_) ? dynamic_cast<T*>(item<Handle>().get()) : nullptr;
    if (object == nullptr) FailNotObject(kind);
    return *object;
  }

  // The elements of an integer tensor.
  Ints ToInts() const;
  // The only element of an integer tensor, and of a numeric or bool tensor.
  int64_t ToInt() const;
  double ToDouble() const;

  // The elements from `offset` on, seen in another shape. They must be there.
  Tensor View(const Shape& shape, int64_t offset = 0) const;
  // In the host's memory.
  Tensor Copy() const;
  Tensor OnHost() const { return on_gpu_ ? Copy() : *this; }
  // A tensor that keeps its memory alive: this one, or a copy if this one borrows.
  Tensor Retained() const { return buffer_ ? *this : Copy(); }
  // Borrows the elements of `other`.
  void Borrow(const Tensor& other) {
    dtype_ = other.dtype_;
    on_gpu_ = other.on_gpu_;
    shape_ = other.shape_;
    count_ = other.count_;
    data_ = other.data_;
    buffer_ = {};
  }
  void Reset() {
    dtype_ = DType::kInvalid;
    buffer_ = {};
  }

  // TensorFlow's names.
  int dims() const { return rank(); }
  int64_t dim_size(int axis) const { return shape_.dim_size(axis); }
  int64_t NumElements() const { return count_; }
  size_t TotalBytes() const { return bytes(); }
  bool IsInitialized() const { return static_cast<bool>(*this); }
  bool SharesBufferWith(const Tensor& other) const {
    return buffer_ && other.buffer_ && buffer_.data() == other.buffer_.data();
  }
  // Shares the elements of `other`, in another shape. False if their numbers differ.
  [[nodiscard]] bool CopyFrom(const Tensor& other, const Shape& shape);
  // Rows [start, limit), and one row without its axis. They share the elements.
  Tensor Slice(int64_t start, int64_t limit) const;
  Tensor SubSlice(int64_t index) const;
  // The dtype, the shape and the first few elements.
  std::string DebugString(int64_t most_elements = 6) const;

  // Same dtype, shape and bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  void CheckOnHost() const;
  void CheckView(size_t element_size, int rank) const;
  [[noreturn]] void FailNotScalar() const;
  [[noreturn]] static void FailNotObject(std::string_view kind);

  DType dtype_ = DType::kInvalid;
  bool on_gpu_ = false;
  Shape shape_;
  int64_t count_ = 0;
  void* data_ = nullptr;
  Buffer buffer_;
};

using TensorVector = std::vector<Tensor>;

namespace tensor {

// Along the first axis. The results share nothing with the arguments.
Status Concat(std::span<const Tensor> tensors, Tensor* result);
Status Split(const Tensor& tensor, const std::vector<int64_t>& sizes, std::vector<Tensor>* result);
inline Tensor DeepCopy(const Tensor& tensor) { return tensor.Copy(); }

}  // namespace tensor
}  // namespace runnel

template <class T, int kRank>
inline constexpr bool std::ranges::enable_borrowed_range<runnel::TensorMap<T, kRank>> = true;
