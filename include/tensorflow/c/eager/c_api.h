/* Running one op at a time. A context or a handle may be used from many threads at once; an op,
 * from one at a time. */
#ifndef TENSORFLOW_C_EAGER_C_API_H_
#define TENSORFLOW_C_EAGER_C_API_H_

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Contexts */

typedef struct TFE_Context TFE_Context;
typedef struct TFE_ContextOptions TFE_ContextOptions;

/* What to do with an input that is on another device. It is always copied if need be, so the policy
 * is only kept and reported. */
typedef enum TFE_ContextDevicePlacementPolicy {
  TFE_DEVICE_PLACEMENT_EXPLICIT = 0,
  TFE_DEVICE_PLACEMENT_WARN = 1,
  TFE_DEVICE_PLACEMENT_SILENT = 2,
  TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32 = 3
} TFE_ContextDevicePlacementPolicy;

TF_CAPI_EXPORT TFE_ContextOptions* TFE_NewContextOptions(void);
TF_CAPI_EXPORT void TFE_DeleteContextOptions(TFE_ContextOptions* options);
/* As TF_SetConfig(). */
TF_CAPI_EXPORT void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* config,
                                                size_t length, TF_Status* status);
/* Has no effect: an op has always finished when TFE_Execute() returns. */
TF_CAPI_EXPORT void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable);
TF_CAPI_EXPORT void TFE_ContextOptionsSetDevicePlacementPolicy(
    TFE_ContextOptions* options, TFE_ContextDevicePlacementPolicy policy);

TF_CAPI_EXPORT TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status);
/* Its handles stay good. Its ops may only be deleted. */
TF_CAPI_EXPORT void TFE_DeleteContext(TFE_Context* context);
TF_CAPI_EXPORT TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status);
/* Drops the compiled ops, which also restarts seeded random ones. */
TF_CAPI_EXPORT void TFE_ContextClearCaches(TFE_Context* context);
TF_CAPI_EXPORT void TFE_ContextSetThreadLocalDevicePlacementPolicy(
    TFE_Context* context, TFE_ContextDevicePlacementPolicy policy);
TF_CAPI_EXPORT TFE_ContextDevicePlacementPolicy
TFE_ContextGetDevicePlacementPolicy(TFE_Context* context);
/* Gives TF_UNIMPLEMENTED: there is no gRPC server. */
TF_CAPI_EXPORT void TFE_ContextSetServerDef(TFE_Context* context, int keep_alive_seconds,
                                            const void* server_def, size_t length,
                                            TF_Status* status);
/* These have no effect: tensor arrays and stacks last as long as their handles. */
TF_CAPI_EXPORT void TFE_ContextStartStep(TFE_Context* context);
TF_CAPI_EXPORT void TFE_ContextEndStep(TFE_Context* context);

/* A function stays until it has been removed as often as it was added. */
TF_CAPI_EXPORT void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function,
                                           TF_Status* status);
TF_CAPI_EXPORT void TFE_ContextAddFunctionDef(TFE_Context* context, const char* function_def,
                                              size_t length, TF_Status* status);
TF_CAPI_EXPORT void TFE_ContextRemoveFunction(TFE_Context* context, const char* name,
                                              TF_Status* status);
TF_CAPI_EXPORT unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name);

/* While enabled, the context records the time of each step. Exporting gives them as a serialized
 * RunMetadata, and forgets them. */
TF_CAPI_EXPORT void TFE_ContextEnableRunMetadata(TFE_Context* context);
TF_CAPI_EXPORT void TFE_ContextDisableRunMetadata(TFE_Context* context);
TF_CAPI_EXPORT void TFE_ContextExportRunMetadata(TFE_Context* context, TF_Buffer* run_metadata,
                                                 TF_Status* status);

/* Handles */

typedef struct TFE_TensorHandle TFE_TensorHandle;
typedef struct TFE_TensorDebugInfo TFE_TensorDebugInfo;

/* These two share the tensor's numbers, so do not write to them. The caller owns the result. */
TF_CAPI_EXPORT TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status);
TF_CAPI_EXPORT TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status);
TF_CAPI_EXPORT void TFE_DeleteTensorHandle(TFE_TensorHandle* handle);
/* Each result is deleted on its own. */
TF_CAPI_EXPORT TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle,
                                                                   TF_Status* status);
TF_CAPI_EXPORT TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle,
                                                              TFE_Context* context,
                                                              const char* device,
                                                              TF_Status* status);

TF_CAPI_EXPORT TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle);
/* -1 on failure. */
TF_CAPI_EXPORT int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status);
TF_CAPI_EXPORT int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status);
TF_CAPI_EXPORT int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status);
/* The device that made it, and the one whose memory holds it. The string belongs to the handle. */
TF_CAPI_EXPORT const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status);
TF_CAPI_EXPORT const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle,
                                                             TF_Status* status);

/* A handle to `length` bytes of numbers in the memory of `device`, on which all work must be over.
 * `deallocator`, if not NULL, is called when they are no longer needed, also on failure. */
TF_CAPI_EXPORT TFE_TensorHandle* TFE_NewTensorHandleFromDeviceMemory(
    TFE_Context* context, const char* device, TF_DataType dtype, const int64_t* dims, int num_dims,
    void* data, size_t length, void (*deallocator)(void* data, size_t length, void* argument),
    void* argument, TF_Status* status);
/* Its elements in the backing device's memory, for as long as the handle lasts; and their bytes. */
TF_CAPI_EXPORT void* TFE_TensorHandleDevicePointer(TFE_TensorHandle* handle, TF_Status* status);
TF_CAPI_EXPORT size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle* handle, TF_Status* status);

/* The shape as it is stored, which is the shape. */
TF_CAPI_EXPORT TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle,
                                                                    TF_Status* status);
TF_CAPI_EXPORT void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info);
TF_CAPI_EXPORT int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info);
TF_CAPI_EXPORT int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int axis);

/* Ops */

typedef struct TFE_Op TFE_Op;

/* `name` is an op's, or one of the context's functions'. NULL on failure. */
TF_CAPI_EXPORT TFE_Op* TFE_NewOp(TFE_Context* context, const char* name, TF_Status* status);
TF_CAPI_EXPORT void TFE_DeleteOp(TFE_Op* op);
TF_CAPI_EXPORT const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status);
TF_CAPI_EXPORT TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status);
TF_CAPI_EXPORT void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status);
TF_CAPI_EXPORT const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status);

/* The op holds its inputs until it has run, so the caller may delete them. Attributes that follow
 * from them need not be set. */
TF_CAPI_EXPORT void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status);
TF_CAPI_EXPORT void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count,
                                       TF_Status* status);
TF_CAPI_EXPORT int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status);
/* The handle remains the op's. */
TF_CAPI_EXPORT TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status);
/* How many tensors one of the op's arguments stands for; -1 on failure. */
TF_CAPI_EXPORT int TFE_OpGetInputLength(TFE_Op* op, const char* arg_name, TF_Status* status);
TF_CAPI_EXPORT int TFE_OpGetOutputLength(TFE_Op* op, const char* arg_name, TF_Status* status);

/* The kind that an attribute is declared with. */
TF_CAPI_EXPORT TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list,
                                             TF_Status* status);
TF_CAPI_EXPORT TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_name,
                                                 const char* name, unsigned char* is_list,
                                                 TF_Status* status);

/* As for nodes; but an attribute keeps the first value that it is given, or that an input implies.
 * One with no status keeps its fault for TFE_Execute() to report. */
TF_CAPI_EXPORT void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value,
                                        size_t length);
TF_CAPI_EXPORT void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                                            const size_t* lengths, int count);
TF_CAPI_EXPORT void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value);
TF_CAPI_EXPORT void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values,
                                         int count);
TF_CAPI_EXPORT void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value);
TF_CAPI_EXPORT void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values,
                                           int count);
TF_CAPI_EXPORT void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value);
TF_CAPI_EXPORT void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values,
                                          int count);
TF_CAPI_EXPORT void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value);
TF_CAPI_EXPORT void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values,
                                          int count);
TF_CAPI_EXPORT void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims,
                                       int num_dims, TF_Status* status);
TF_CAPI_EXPORT void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims,
                                           const int* num_dims, int count, TF_Status* status);
TF_CAPI_EXPORT void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value,
                                        TF_Status* status);
TF_CAPI_EXPORT void TFE_OpSetAttrValueProto(const TFE_Op* op, const char* name, const void* proto,
                                            size_t length, TF_Status* status);
/* A function, by name or as an op with its attributes. */
TF_CAPI_EXPORT void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* function,
                                              size_t length);
TF_CAPI_EXPORT void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* value);
TF_CAPI_EXPORT void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** values,
                                              int count);

/* `*count` is the room in `outputs`, and becomes the number of new handles there, which the caller
 * owns. The op is left with its attributes and no inputs. */
TF_CAPI_EXPORT void TFE_Execute(TFE_Op* op, TFE_TensorHandle** outputs, int* count,
                                TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
