#include <cstring>

#include "c_api/eager.h"
#include "graph/call.h"

using namespace runnel;

struct TFE_TensorDebugInfo {
  Shape shape;
};

namespace {

const Tensor& TensorOf(TFE_TensorHandle* handle) { return Required(handle, "handle").tensor; }

// Strings are copied, since whoever holds the TF_Tensor may free them.
Tensor Shared(const Tensor& tensor) {
  return tensor.dtype() == DType::kString ? tensor.Copy() : tensor.OnHost();
}

const Devices& DevicesOf(TFE_Context* context) {
  return Required(context, "context").context.runtime().environment().devices;
}

const char* FirstDeviceName() {
  static const auto* const first = new std::string(Devices().list()[0].name);
  return first->c_str();
}

}  // namespace

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return Guarded(status,
                 [&] { return new TFE_TensorHandle{Shared(Required(tensor, "tensor").tensor)}; });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, [&] {
    const Tensor& tensor = TensorOf(handle);
    // A part of a larger tensor may not be aligned.
    return NewTensor(tensor.data() == tensor.buffer().data() ? Shared(tensor) : tensor.Copy());
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) {
  if (handle && --handle->owners == 0) delete handle;
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, [&] {
    ++Required(handle, "handle").owners;
    return handle;
  });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device, TF_Status* status) {
  return Guarded(status, [&] {
    const int index = DevicesOf(context).Get(device ? device : "");
    const std::shared_ptr<gpu::Device>& target = DevicesOf(context).gpu(index);
    const Tensor& tensor = TensorOf(handle);
    return new TFE_TensorHandle{
        target && IsPlain(tensor.dtype()) ? gpu::CopyTo(*target, tensor) : tensor.OnHost(),
        context->device_names[index]};
  });
}

TFE_TensorHandle* TFE_NewTensorHandleFromDeviceMemory(TFE_Context* context, const char* device,
                                                      TF_DataType dtype, const int64_t* dims,
                                                      int num_dims, void* data, size_t length,
                                                      void (*deallocator)(void*, size_t, void*),
                                                      void* argument, TF_Status* status) {
  return Guarded(status, [&] {
    const Buffer buffer(data, [=] {
      if (deallocator) deallocator(data, length, argument);
    });
    const int index = DevicesOf(context).Get(Text(device, "device"));
    const std::shared_ptr<gpu::Device>& target = DevicesOf(context).gpu(index);
    const auto type = static_cast<DType>(dtype);
    Require(IsPlain(type) && ElementSize(type) > 0, "expected numbers, got {}", type);
    const Shape shape = ToShape(dims, num_dims);
    const int64_t bytes = MultiplyDims(shape.count(), ElementSize(type));
    Require(bytes >= 0 && std::cmp_less_equal(bytes, data ? length : 0),
            "{} bytes cannot hold {} {}", data ? length : 0, type, shape);
    Require(!target || bytes == 0 || gpu::GetBackend().CardOf(data) == target->card(),
            "the address is not in the memory of '{}'", device);
    Tensor tensor =
        target ? Tensor::OnGpu(type, shape, data, buffer) : Tensor(type, shape, data, buffer);
    if (!target && reinterpret_cast<uintptr_t>(data) % kAlignment != 0) tensor = tensor.Copy();
    return new TFE_TensorHandle{std::move(tensor), context->device_names[index]};
  });
}

void* TFE_TensorHandleDevicePointer(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, [&] { return TensorOf(handle).data(); });
}

size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, [&] { return TensorOf(handle).TotalBytes(); });
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return ToDataType(handle ? handle->tensor.dtype() : DType::kInvalid);
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, [&] { return TensorOf(handle).rank(); }, -1);
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status) {
  return Guarded(
      status,
      [&] {
        const Shape& shape = TensorOf(handle).shape();
        Require(axis >= 0 && axis < shape.rank(), "the shape {} has no axis {}", shape, axis);
        return shape[axis];
      },
      -1);
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, [&] { return TensorOf(handle).count(); }, -1);
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, [&] {
    return Required(handle, "handle").device ? handle->device->c_str() : FirstDeviceName();
  });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  const char* name = TFE_TensorHandleDeviceName(handle, status);
  const bool left_on_host = name && !handle->tensor.on_gpu() && std::strstr(name, "GPU");
  return left_on_host ? FirstDeviceName() : name;
}

TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, [&] { return new TFE_TensorDebugInfo{TensorOf(handle).shape()}; });
}

void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info) { delete info; }

int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info) {
  return info ? info->shape.rank() : -1;
}

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int axis) {
  return info ? info->shape.dim_size(axis) : -1;
}
