#include "core/tensor.h"

#include <fmt/format.h>

#include <cstring>

#include "core/gpu.h"
#include "core/half.h"
#include "core/representation.h"
#include "core/truncate.h"

namespace runnel {
namespace {

using Scalars = Numbers::With<bool, Half, Bfloat16>;

}  // namespace

Tensor::Tensor(DType dtype, const Shape& shape)
    : dtype_(dtype), shape_(shape), count_(shape.count()) {
  Require(count_ >= 0, "a tensor cannot have the shape {}", shape);
  buffer_ = Buffer(dtype, count_);
  data_ = buffer_.data();
}

Tensor::Tensor(DType dtype, const Shape& shape, void* data, Buffer buffer)
    : dtype_(dtype),
      shape_(shape),
      count_(shape.count()),
      data_(data),
      buffer_(std::move(buffer)) {}

Tensor Tensor::OnGpu(DType dtype, const Shape& shape, void* data, Buffer buffer) {
  Require(IsPlain(dtype) && ElementSize(dtype) > 0, "a GPU cannot hold {}", dtype);
  Require(shape.known(), "a tensor cannot have the shape {}", shape);
  Tensor tensor(dtype, shape, data, std::move(buffer));
  tensor.on_gpu_ = true;
  return tensor;
}

Tensor Tensor::Zeros(DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  if (IsPlain(dtype)) std::memset(tensor.data_, 0, tensor.bytes());
  return tensor;
}

Tensor Tensor::Scalar(DType dtype, double value) {
  if (value == 0) return Zeros(dtype, {});
  Tensor tensor(dtype, {});
  Dispatch(Scalars{}, Unquantized(dtype), [&]<class T> { *tensor.data<T>() = Truncate<T>(value); });
  return tensor;
}

Tensor Tensor::String(std::string_view text) {
  Tensor tensor(DType::kString, {});
  *tensor.data<TString>() = text;
  return tensor;
}

Tensor Tensor::OfObject(DType dtype, Handle object) {
  Tensor tensor(dtype, {});
  *tensor.data<Handle>() = std::move(object);
  return tensor;
}

Tensor Tensor::OfInts(IntSpan values, DType dtype) {
  Tensor tensor(dtype, {std::ssize(values)});
  Dispatch(Indices{}, dtype, [&]<class T> {
    std::ranges::transform(values, tensor.data<T>(), [&](int64_t value) {
      Require(std::in_range<T>(value), "{} does not fit in {}", value, dtype);
      return static_cast<T>(value);
    });
  });
  return tensor;
}

Ints Tensor::ToInts() const {
  CheckOnHost();
  return Dispatch(Integers{}, dtype_, [&]<class T> { return Ints(data<T>(), data<T>() + count_); });
}

int64_t Tensor::ToInt() const {
  return Dispatch(Integers{}, dtype_, [&]<class T> { return static_cast<int64_t>(item<T>()); });
}

double Tensor::ToDouble() const {
  return Dispatch(Scalars{}, Unquantized(dtype_), [&]<class T>() -> double {
    if constexpr (kIsComplex<T>) {
      return item<T>().real();
    } else {
      return static_cast<double>(item<T>());
    }
  });
}

Tensor Tensor::View(const Shape& shape, int64_t offset) const {
  Tensor view(dtype_, shape, data<char>() + offset * ElementSize(dtype_), buffer_);
  view.on_gpu_ = on_gpu_;
  return view;
}

void Tensor::CheckOnHost() const {
  Require(!on_gpu_, "the tensor is in a GPU's memory; read the copy that OnHost() gives");
}

void Tensor::CheckView(size_t element_size, int rank) const {
  CheckOnHost();
  Require(
      (std::cmp_equal(element_size, ElementSize(dtype_)) || count_ == 0) && rank == this->rank(),
      "cannot see {} {} as elements of {} bytes in {} dimensions", dtype_, shape_, element_size,
      rank);
}

void Tensor::FailNotScalar() const {
  CheckOnHost();
  Fail(Code::kInvalidArgument, "expected a scalar, got the shape {}", shape_);
}

void Tensor::FailNotObject(std::string_view kind) {
  Fail(Code::kInvalidArgument, "the handle does not refer to a {}", kind);
}

bool Tensor::CopyFrom(const Tensor& other, const Shape& shape) {
  if (!other || other.count() != shape.count()) return false;
  *this = other.View(shape);
  return true;
}

std::string Tensor::DebugString(int64_t most_elements) const {
  if (!*this) return "no tensor";
  if (on_gpu_) return Copy().DebugString(most_elements);
  std::string text = fmt::format("{} {}", dtype_, shape_);
  for (int64_t i = 0; i < std::min(count_, most_elements) && !IsHandle(dtype_); ++i)
    text += ' ' + ElementToString(*this, i);
  return count_ > most_elements ? text + " ..." : text;
}

Tensor Tensor::Copy() const {
  Tensor copy(dtype_, shape_);
  CopyElements(*this, 0, copy, 0, count_);
  return copy;
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.dtype_ != b.dtype_ || a.shape_ != b.shape_) return false;
  if (a.data_ == b.data_ || a.count_ == 0) return true;
  if (a.on_gpu_ || b.on_gpu_) return a.OnHost() == b.OnHost();
  if (a.dtype_ == DType::kString) return std::ranges::equal(a.flat<TString>(), b.flat<TString>());
  return std::memcmp(a.data_, b.data_, a.bytes()) == 0;
}

void CopyElements(const Tensor& from, int64_t from_offset, const Tensor& to, int64_t to_offset,
                  int64_t count) {
  DispatchStorage(from.dtype(), [&]<class T> {
    if (from.on_gpu()) {
      return gpu::GetBackend().Copy(to.data<T>() + to_offset, from.data<T>() + from_offset,
                                    count * ElementSize(from.dtype()));
    }
    std::copy_n(from.data<T>() + from_offset, count, to.data<T>() + to_offset);
  });
}

std::string ElementToString(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) {
    return fmt::format("{:?}", tensor.data<TString>()[index].view());
  }
  return Dispatch(Scalars{}, Unquantized(tensor.dtype()), [&]<class T> {
    const T element = tensor.data<T>()[index];
    if constexpr (kIsComplex<T>) {
      return fmt::format("{}{:+}j", element.real(), element.imag());
    } else if constexpr (IsHalf(kDTypeOf<T>)) {
      return fmt::format("{:.5}", static_cast<float>(element));  // Enough to tell all apart.
    } else {
      return fmt::format("{}", element);
    }
  });
}

}  // namespace runnel
