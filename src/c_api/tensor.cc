#include <cstring>

#include "c_api/handles.h"
#include "format/codec.h"

namespace runnel {
namespace {

bool IsAligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % kAlignment == 0; }

// The strings of a caller's tensor are the caller's to free, so its buffer is plain bytes.
TF_Tensor Wrap(TF_DataType type, const int64_t* dims, int num_dims, void* data, size_t length,
               Buffer buffer) {
  const DType dtype = ToDType(type);
  Require(num_dims == 0 || (num_dims > 0 && dims != nullptr), "the dimensions are missing");
  const Shape shape = IntSpan(dims, num_dims);
  Require(shape.known() && ElementSize(dtype) > 0 && !IsHandle(dtype), "a tensor cannot be {} {}",
          dtype, shape);
  const int64_t bytes = MultiplyDims(shape.count(), ElementSize(dtype));
  Require(std::cmp_less_equal(bytes, length), "{} {} needs {} bytes, not {}", dtype, shape, bytes,
          length);
  return {Tensor(dtype, shape, data, std::move(buffer)), length};
}

// A null tensor reads as one with nothing to it.
const TF_Tensor& OrNone(const TF_Tensor* tensor) {
  static const auto* const none = new TF_Tensor{};
  return tensor ? *tensor : *none;
}

}  // namespace
}  // namespace runnel

using runnel::Buffer;
using runnel::DType;
using runnel::Guarded;
using runnel::OrNone;
using runnel::ToDType;

size_t TF_DataTypeSize(TF_DataType dtype) {
  return IsPlain(ToDType(dtype)) ? ElementSize(ToDType(dtype)) : 0;
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t length) {
  return Guarded(nullptr, [&] {
    // Null handles, with no bytes that the caller could write to.
    if (IsHandle(ToDType(dtype)) && length == 0)
      return new TF_Tensor{runnel::Tensor(ToDType(dtype), runnel::ToShape(dims, num_dims)), 0};
    const Buffer buffer(DType::kUint8, static_cast<int64_t>(length));
    if (dtype == TF_STRING) std::memset(buffer.data(), 0, length);
    return new TF_Tensor(runnel::Wrap(dtype, dims, num_dims, buffer.data(), length, buffer));
  });
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data,
                        size_t length, void (*deallocator)(void* data, size_t length, void* arg),
                        void* deallocator_arg) {
  return Guarded(nullptr, [&]() -> TF_Tensor* {
    const Buffer given(data, [=] {
      if (deallocator) deallocator(data, length, deallocator_arg);
    });
    if (data == nullptr && length > 0) return nullptr;
    if (dtype == TF_STRING || runnel::IsAligned(data))
      return new TF_Tensor(runnel::Wrap(dtype, dims, num_dims, data, length, given));
    TF_Tensor* copy = TF_AllocateTensor(dtype, dims, num_dims, length);
    if (copy) std::memcpy(copy->tensor.data(), data, length);
    return copy;
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }

TF_DataType TF_TensorType(const TF_Tensor* tensor) {
  return ToDataType(OrNone(tensor).tensor.dtype());
}

int TF_NumDims(const TF_Tensor* tensor) { return OrNone(tensor).tensor.rank(); }

int64_t TF_Dim(const TF_Tensor* tensor, int axis) { return OrNone(tensor).tensor.dim_size(axis); }

int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return OrNone(tensor).tensor.count(); }

size_t TF_TensorByteSize(const TF_Tensor* tensor) { return OrNone(tensor).length; }

void* TF_TensorData(const TF_Tensor* tensor) { return OrNone(tensor).tensor.data(); }

size_t TF_TensorDefaultAlignment() { return runnel::kAlignment; }

bool TF_TensorIsAligned(const TF_Tensor* tensor) {
  return runnel::IsAligned(TF_TensorData(tensor));
}

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  return OrNone(tensor).tensor.buffer().unique() ? tensor : nullptr;
}

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims) {
  Guarded(nullptr, [&] {
    *tensor = runnel::Wrap(TF_TensorType(tensor), dims, num_dims, TF_TensorData(tensor),
                           TF_TensorByteSize(tensor), OrNone(tensor).tensor.buffer());
  });
}

void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status) {
  Guarded(status, [&] {
    const runnel::Tensor tensor = ToTensor(runnel::Decode<runnel::TensorProto>(
        runnel::Bytes(from, "from"), runnel::Code::kInvalidArgument, "the TensorProto"));
    runnel::Required(to, "to") = {tensor, tensor.TotalBytes()};
  });
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status) {
  Guarded(status, [&] {
    const runnel::Tensor& source = runnel::Required(from, "from").tensor;
    TF_Tensor result =
        runnel::Wrap(dtype, dims, num_dims, source.data(), from->length, source.buffer());
    runnel::Require(IsPlain(source.dtype()) && IsPlain(ToDType(dtype)) &&
                        result.tensor.bytes() == source.bytes(),
                    "cannot see {} {} as {} {}", source.dtype(), source.shape(), ToDType(dtype),
                    result.tensor.shape());
    runnel::Required(to, "to") = std::move(result);
  });
}
