/* Adding nodes and loops to a graph, and changing nodes. */
#ifndef TENSORFLOW_C_BUILDING_H_
#define TENSORFLOW_C_BUILDING_H_

#include "tensorflow/c/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A node in the making. Its functions copy what they are given, and keep any fault for
 * TF_FinishOperation() to report. */
typedef struct TF_OperationDescription TF_OperationDescription;

/* `op` may also name one of the graph's functions. */
TF_CAPI_EXPORT TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op,
                                                        const char* name);
/* Adds the node, with the attributes that follow from its inputs, if it can work on inputs of the
 * shapes that are known. Otherwise returns NULL. Either way, it deletes the description. */
TF_CAPI_EXPORT TF_Operation* TF_FinishOperation(TF_OperationDescription* description,
                                                TF_Status* status);
/* The same as those two. */
TF_CAPI_EXPORT TF_OperationDescription* TF_NewOperationLocked(TF_Graph* graph, const char* op,
                                                              const char* name);
TF_CAPI_EXPORT TF_Operation* TF_FinishOperationLocked(TF_OperationDescription* description,
                                                      TF_Status* status);

/* One call for each of the op's inputs, in order. */
TF_CAPI_EXPORT void TF_AddInput(TF_OperationDescription* description, TF_Output input);
TF_CAPI_EXPORT void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs,
                                    int count);
TF_CAPI_EXPORT void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input);
TF_CAPI_EXPORT void TF_SetDevice(TF_OperationDescription* description, const char* device);
TF_CAPI_EXPORT void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* oper);

TF_CAPI_EXPORT void TF_SetAttrString(TF_OperationDescription* description, const char* name,
                                     const void* value, size_t length);
TF_CAPI_EXPORT void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                                         const void* const* values, const size_t* lengths,
                                         int count);
TF_CAPI_EXPORT void TF_SetAttrInt(TF_OperationDescription* description, const char* name,
                                  int64_t value);
TF_CAPI_EXPORT void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                                      const int64_t* values, int count);
TF_CAPI_EXPORT void TF_SetAttrFloat(TF_OperationDescription* description, const char* name,
                                    float value);
TF_CAPI_EXPORT void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                                        const float* values, int count);
TF_CAPI_EXPORT void TF_SetAttrBool(TF_OperationDescription* description, const char* name,
                                   unsigned char value);
TF_CAPI_EXPORT void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                                       const unsigned char* values, int count);
TF_CAPI_EXPORT void TF_SetAttrType(TF_OperationDescription* description, const char* name,
                                   TF_DataType value);
TF_CAPI_EXPORT void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                                       const TF_DataType* values, int count);
/* For a node that goes into a function: the value is that of the function's attribute
 * `placeholder`. */
TF_CAPI_EXPORT void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                                          const char* placeholder);
TF_CAPI_EXPORT void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name,
                                       const char* function, size_t length);
/* A rank or a dimension of -1 is unknown. */
TF_CAPI_EXPORT void TF_SetAttrShape(TF_OperationDescription* description, const char* name,
                                    const int64_t* dims, int num_dims);
TF_CAPI_EXPORT void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                                        const int64_t* const* dims, const int* num_dims, int count);
TF_CAPI_EXPORT void TF_SetAttrTensor(TF_OperationDescription* description, const char* name,
                                     TF_Tensor* value, TF_Status* status);
TF_CAPI_EXPORT void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                                         TF_Tensor* const* values, int count, TF_Status* status);
/* These take serialized messages. */
TF_CAPI_EXPORT void TF_SetAttrTensorShapeProto(TF_OperationDescription* description,
                                               const char* name, const void* proto, size_t length,
                                               TF_Status* status);
TF_CAPI_EXPORT void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description,
                                                   const char* name, const void* const* protos,
                                                   const size_t* lengths, int count,
                                                   TF_Status* status);
TF_CAPI_EXPORT void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name,
                                         const void* proto, size_t length, TF_Status* status);

/* Loops */

/* The caller builds the condition and the body in their graphs, from their inputs, and sets
 * `cond_output`, each of `body_outputs`, and `name`. */
typedef struct TF_WhileParams {
  const int ninputs;
  TF_Graph* const cond_graph;
  const TF_Output* const cond_inputs;
  TF_Output cond_output;
  TF_Graph* const body_graph;
  const TF_Output* const body_inputs;
  TF_Output* const body_outputs;
  const char* name;
} TF_WhileParams;

/* If it succeeds, one of the next two must follow. Each frees what the parameters hold. */
TF_CAPI_EXPORT TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int count,
                                          TF_Status* status);
/* `outputs` receives the values after the last turn, one for each input. */
TF_CAPI_EXPORT void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status,
                                   TF_Output* outputs);
TF_CAPI_EXPORT void TF_AbortWhile(const TF_WhileParams* params);

/* Changing nodes. No run of the graph may be in progress; the next one sees the change. */

/* The new source must have the dtype of the old, and a shape that fits. */
TF_CAPI_EXPORT void TF_UpdateEdge(TF_Graph* graph, TF_Output source, TF_Input input,
                                  TF_Status* status);
/* Gives a While node one more input. Its attributes must then be made to fit. */
TF_CAPI_EXPORT void TF_AddWhileInputHack(TF_Graph* graph, TF_Output source, TF_Operation* oper,
                                         TF_Status* status);
TF_CAPI_EXPORT void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation* oper,
                                                TF_Operation* input);
TF_CAPI_EXPORT void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation* oper);
TF_CAPI_EXPORT void TF_SetAttr(TF_Graph* graph, TF_Operation* oper, const char* name,
                               TF_Buffer* attr_value, TF_Status* status);
TF_CAPI_EXPORT void TF_ClearAttr(TF_Graph* graph, TF_Operation* oper, const char* name,
                                 TF_Status* status);
TF_CAPI_EXPORT void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* oper, const char* device);
/* A serialized FullTypeDef, which is only kept for export. */
TF_CAPI_EXPORT void TF_SetFullType(TF_Graph* graph, TF_Operation* oper, const TF_Buffer* full_type);

#ifdef __cplusplus
}
#endif
#endif
