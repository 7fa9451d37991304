/* Graphs and sessions, with libtensorflow's names and ABI.
 *
 * Each TF_NewX() has a TF_DeleteX(), which accepts NULL. No function prints or aborts. A graph or a
 * session may be used from many threads at once; other objects, from one at a time. */
#ifndef TENSORFLOW_C_C_API_H_
#define TENSORFLOW_C_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The TensorFlow release whose behaviour this library matches, as "N.N.N". */
TF_CAPI_EXPORT const char* TF_Version(void);
/* The ops that this library has, as a serialized OpList. The caller deletes it. */
TF_CAPI_EXPORT TF_Buffer* TF_GetAllOpList(void);

/* Graphs */

typedef struct TF_Graph TF_Graph;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
/* A node. Its graph owns it, and the strings that its functions return. */
typedef struct TF_Operation TF_Operation;

typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

TF_CAPI_EXPORT TF_Graph* TF_NewGraph(void);
/* The nodes live on for as long as a session uses them. */
TF_CAPI_EXPORT void TF_DeleteGraph(TF_Graph* graph);

TF_CAPI_EXPORT TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
TF_CAPI_EXPORT void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);
/* Imported nodes are named "prefix/name". */
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options,
                                                      const char* prefix);

/* Adds all of a serialized GraphDef, or nothing. An op that this library lacks is accepted here,
 * and fails with TF_NOT_FOUND in a run that needs it. */
TF_CAPI_EXPORT void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                                           const TF_ImportGraphDefOptions* options,
                                           TF_Status* status);
/* `graph_def` must be empty. */
TF_CAPI_EXPORT void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);

/* NULL if there is none. */
TF_CAPI_EXPORT TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name);
/* Each node in turn, and then NULL. Start with *position at 0. */
TF_CAPI_EXPORT TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position);

/* The rank that is known before anything is fed, or -1. */
TF_CAPI_EXPORT int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
/* `num_dims` must be that rank. An unknown dimension is -1. */
TF_CAPI_EXPORT void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims,
                                           int num_dims, TF_Status* status);

TF_CAPI_EXPORT const char* TF_OperationName(TF_Operation* oper);
TF_CAPI_EXPORT const char* TF_OperationOpType(TF_Operation* oper);
/* As the graph asks for it. Every node runs on the CPU. */
TF_CAPI_EXPORT const char* TF_OperationDevice(TF_Operation* oper);

/* A reference to a variable has its dtype plus 100. An op that this library lacks has no known
 * outputs. */
TF_CAPI_EXPORT int TF_OperationNumOutputs(TF_Operation* oper);
TF_CAPI_EXPORT TF_DataType TF_OperationOutputType(TF_Output output);
TF_CAPI_EXPORT int TF_OperationNumInputs(TF_Operation* oper);
TF_CAPI_EXPORT TF_DataType TF_OperationInputType(TF_Input input);
/* The output that feeds an input. */
TF_CAPI_EXPORT TF_Output TF_OperationInput(TF_Input input);
TF_CAPI_EXPORT int TF_OperationNumControlInputs(TF_Operation* oper);
/* Writes at most `capacity` nodes, and returns how many it wrote. */
TF_CAPI_EXPORT int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** controls,
                                                int capacity);

/* Sessions */

typedef struct TF_Session TF_Session;
typedef struct TF_SessionOptions TF_SessionOptions;

TF_CAPI_EXPORT TF_SessionOptions* TF_NewSessionOptions(void);
TF_CAPI_EXPORT void TF_DeleteSessionOptions(TF_SessionOptions* options);
/* Takes a serialized ConfigProto. intra_op_parallelism_threads caps a run's threads, the caller's
 * included. A run always starts on the caller's thread, as with inter_op_parallelism_threads = -1.
 */
TF_CAPI_EXPORT void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length,
                                 TF_Status* status);
/* Only "", this process, is supported. */
TF_CAPI_EXPORT void TF_SetTarget(TF_SessionOptions* options, const char* target);

/* NULL on failure. The session sees nodes that are added to the graph later. */
TF_CAPI_EXPORT TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options,
                                         TF_Status* status);

/* Imports the meta graph that has exactly `tags` into `graph`, which must be empty, and returns a
 * session with its variables restored and its init op run; or NULL on failure. `run_options` is
 * ignored. If `meta_graph_def` is not NULL, it must be empty, and receives the serialized
 * MetaGraphDef. */
TF_CAPI_EXPORT TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                                        const TF_Buffer* run_options,
                                                        const char* folder, const char* const* tags,
                                                        int num_tags, TF_Graph* graph,
                                                        TF_Buffer* meta_graph_def,
                                                        TF_Status* status);

/* Computes `outputs` and runs `targets`, with `inputs` standing for the given values. The inputs
 * remain the caller's, and are not used after the call. The caller owns the new `output_values`,
 * which are all NULL on failure. `run_options` is ignored, and `run_metadata` is left as it is. */
TF_CAPI_EXPORT void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options,
                                  const TF_Output* inputs, TF_Tensor* const* input_values,
                                  int num_inputs, const TF_Output* outputs,
                                  TF_Tensor** output_values, int num_outputs,
                                  const TF_Operation* const* targets, int num_targets,
                                  TF_Buffer* run_metadata, TF_Status* status);

/* Later runs fail with TF_CANCELLED. */
TF_CAPI_EXPORT void TF_CloseSession(TF_Session* session, TF_Status* status);
/* No run may be in progress. */
TF_CAPI_EXPORT void TF_DeleteSession(TF_Session* session, TF_Status* status);

#ifdef __cplusplus
}
#endif

#include "tensorflow/c/gradients.h"
#endif
