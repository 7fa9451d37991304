/* Looking at a node. Given NULL for it, a function with no status returns 0, -1 or "". */
#ifndef TENSORFLOW_C_OPERATION_H_
#define TENSORFLOW_C_OPERATION_H_

#include "tensorflow/c/graph.h"
#include "tensorflow/c/tf_attrtype.h"

#ifdef __cplusplus
extern "C" {
#endif

TF_CAPI_EXPORT const char* TF_OperationName(TF_Operation* oper);
TF_CAPI_EXPORT const char* TF_OperationOpType(TF_Operation* oper);
/* The one that the node asks for. */
TF_CAPI_EXPORT const char* TF_OperationDevice(TF_Operation* oper);
TF_CAPI_EXPORT void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def,
                                          TF_Status* status);

/* Edges. A function with a `capacity` writes at most that many. Do not ask for a node's consumers
 * while another thread adds to its graph. */

/* A reference to a variable has its dtype plus 100. An op that this library lacks has no known
 * outputs. */
TF_CAPI_EXPORT int TF_OperationNumOutputs(TF_Operation* oper);
TF_CAPI_EXPORT TF_DataType TF_OperationOutputType(TF_Output output);
TF_CAPI_EXPORT int TF_OperationNumInputs(TF_Operation* oper);
TF_CAPI_EXPORT TF_DataType TF_OperationInputType(TF_Input input);
/* How many tensors one of the op's arguments stands for; -1 on failure. */
TF_CAPI_EXPORT int TF_OperationOutputListLength(TF_Operation* oper, const char* arg_name,
                                                TF_Status* status);
TF_CAPI_EXPORT int TF_OperationInputListLength(TF_Operation* oper, const char* arg_name,
                                               TF_Status* status);
/* The output that feeds an input. */
TF_CAPI_EXPORT TF_Output TF_OperationInput(TF_Input input);
TF_CAPI_EXPORT void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int capacity);
TF_CAPI_EXPORT int TF_OperationOutputNumConsumers(TF_Output output);
TF_CAPI_EXPORT int TF_OperationNumControlInputs(TF_Operation* oper);
TF_CAPI_EXPORT int TF_OperationNumControlOutputs(TF_Operation* oper);
/* These return how many there are. */
TF_CAPI_EXPORT int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int capacity);
TF_CAPI_EXPORT int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** controls,
                                                int capacity);
TF_CAPI_EXPORT int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** followers,
                                                 int capacity);

/* Attributes, those left at their defaults too. Asking for one as another kind is an error. */

TF_CAPI_EXPORT int TF_OperationGetNumAttrs(TF_Operation* oper);
/* -1 if there is no attribute `i`. */
TF_CAPI_EXPORT int TF_OperationGetAttrNameLength(TF_Operation* oper, int i);
/* Writes that many bytes, and no NUL. */
TF_CAPI_EXPORT void TF_OperationGetAttrName(TF_Operation* oper, int i, char* name,
                                            TF_Status* status);

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size; /* -1 unless it is a list. */
  TF_AttrType type;  /* Of the value, or of its elements. */
  /* The bytes of a string or the rank of a shape, summed over a list; otherwise -1. */
  int64_t total_size;
} TF_AttrMetadata;

TF_CAPI_EXPORT TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                                           TF_Status* status);

TF_CAPI_EXPORT void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value,
                                              size_t capacity, TF_Status* status);
/* Copies the strings into `storage`, and points `values` at them. */
TF_CAPI_EXPORT void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name,
                                                  void** values, size_t* lengths, int capacity,
                                                  void* storage, size_t storage_size,
                                                  TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                                           TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name,
                                               int64_t* values, int capacity, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                                             TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name,
                                                 float* values, int capacity, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrBool(TF_Operation* oper, const char* name,
                                            unsigned char* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name,
                                                unsigned char* values, int capacity,
                                                TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrType(TF_Operation* oper, const char* name,
                                            TF_DataType* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name,
                                                TF_DataType* values, int capacity,
                                                TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims,
                                             int capacity, TF_Status* status);
/* Copies the dimensions into `storage`, and points `dims` at them. An unknown rank is -1. */
TF_CAPI_EXPORT void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name,
                                                 int64_t** dims, int* num_dims, int capacity,
                                                 int64_t* storage, int storage_size,
                                                 TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name,
                                                        TF_Buffer* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name,
                                                  TF_Buffer* value, TF_Status* status);
/* The caller owns the new buffers and tensors. */
TF_CAPI_EXPORT void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name,
                                                            TF_Buffer** values, int capacity,
                                                            TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name,
                                              TF_Tensor** value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name,
                                                  TF_Tensor** values, int capacity,
                                                  TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
