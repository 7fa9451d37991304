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
  return tensor.dtype() == DType::kString ? tensor.Copy() : tensor;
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
    const int index = Required(context, "context")
                          .context.runtime()
                          .environment()
                          .devices.Get(device ? device : "");
    return new TFE_TensorHandle{TensorOf(handle), context->device_names[index]};
  });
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
    static const auto* const first = new std::string(Devices().list()[0].name);
    return (Required(handle, "handle").device ? *handle->device : *first).c_str();
  });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return TFE_TensorHandleDeviceName(handle, status);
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
