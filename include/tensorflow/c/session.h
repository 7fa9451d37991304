/* Running graphs. */
#ifndef TENSORFLOW_C_SESSION_H_
#define TENSORFLOW_C_SESSION_H_

#include "tensorflow/c/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Session TF_Session;
typedef struct TF_SessionOptions TF_SessionOptions;

TF_CAPI_EXPORT TF_SessionOptions* TF_NewSessionOptions(void);
TF_CAPI_EXPORT void TF_DeleteSessionOptions(TF_SessionOptions* options);
/* Takes a serialized ConfigProto, of which device_count, intra_op_parallelism_threads,
 * allow_soft_placement and operation_timeout_in_ms count. A run always starts on the caller's
 * thread, as with inter_op_parallelism_threads = -1. */
TF_CAPI_EXPORT void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length,
                                 TF_Status* status);
/* Only "", this process, is supported. */
TF_CAPI_EXPORT void TF_SetTarget(TF_SessionOptions* options, const char* target);

/* NULL on failure. The session sees nodes that are added to the graph later. */
TF_CAPI_EXPORT TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options,
                                         TF_Status* status);
/* So this has nothing to do. */
TF_CAPI_EXPORT void TF_ExtendSession(TF_Session* session, TF_Status* status);

/* Imports the meta graph that has exactly `tags` into `graph`, which must be empty, and returns a
 * session with its variables restored and its init op run; or NULL on failure. If `meta_graph_def`
 * is not NULL, it receives the serialized MetaGraphDef. */
TF_CAPI_EXPORT TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                                        const TF_Buffer* run_options,
                                                        const char* folder, const char* const* tags,
                                                        int num_tags, TF_Graph* graph,
                                                        TF_Buffer* meta_graph_def,
                                                        TF_Status* status);

/* Computes `outputs` and runs `targets`, with `inputs` standing for the given values. The inputs
 * remain the caller's, and are not used after the call. The caller owns the new `output_values`,
 * which are all NULL on failure. `run_options` is NULL or a serialized RunOptions, with a timeout
 * or a trace level. Then `run_metadata`, unless it is NULL, receives a RunMetadata with the time of
 * each step. */
TF_CAPI_EXPORT void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options,
                                  const TF_Output* inputs, TF_Tensor* const* input_values,
                                  int num_inputs, const TF_Output* outputs,
                                  TF_Tensor** output_values, int num_outputs,
                                  const TF_Operation* const* targets, int num_targets,
                                  TF_Buffer* run_metadata, TF_Status* status);

/* A run in several calls, each of which feeds and fetches some of what was set up. Every node runs
 * at most once; a target, as soon as it can. The call that completes the feeds and fetches ends it.
 */
TF_CAPI_EXPORT void TF_SessionPRunSetup(TF_Session* session, const TF_Output* inputs,
                                        int num_inputs, const TF_Output* outputs, int num_outputs,
                                        const TF_Operation* const* targets, int num_targets,
                                        const char** handle, TF_Status* status);
TF_CAPI_EXPORT void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* inputs,
                                   TF_Tensor* const* input_values, int num_inputs,
                                   const TF_Output* outputs, TF_Tensor** output_values,
                                   int num_outputs, const TF_Operation* const* targets,
                                   int num_targets, TF_Status* status);
/* If the run has begun and not ended, this ends it and frees its tensors. */
TF_CAPI_EXPORT void TF_DeletePRunHandle(const char* handle);

/* Loops that are in progress, and later runs, fail with TF_CANCELLED. */
TF_CAPI_EXPORT void TF_CloseSession(TF_Session* session, TF_Status* status);
/* No run may be in progress. */
TF_CAPI_EXPORT void TF_DeleteSession(TF_Session* session, TF_Status* status);

/* Clears these containers in every session of the process, or the default one if `count` is 0; and
 * closes the sessions. */
TF_CAPI_EXPORT void TF_Reset(const TF_SessionOptions* options, const char** containers, int count,
                             TF_Status* status);

/* Devices */

typedef struct TF_DeviceList TF_DeviceList;

TF_CAPI_EXPORT TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status);
TF_CAPI_EXPORT void TF_DeleteDeviceList(TF_DeviceList* list);
TF_CAPI_EXPORT int TF_DeviceListCount(const TF_DeviceList* list);
/* The strings belong to the list. */
TF_CAPI_EXPORT const char* TF_DeviceListName(const TF_DeviceList* list, int index,
                                             TF_Status* status);
TF_CAPI_EXPORT const char* TF_DeviceListType(const TF_DeviceList* list, int index,
                                             TF_Status* status);
TF_CAPI_EXPORT int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index,
                                                TF_Status* status);
TF_CAPI_EXPORT uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index,
                                                 TF_Status* status);

/* The older sessions, which take GraphDefs and name their tensors. Otherwise they are as above. */

typedef struct TF_DeprecatedSession TF_DeprecatedSession;

TF_CAPI_EXPORT TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options,
                                                             TF_Status* status);
TF_CAPI_EXPORT void TF_ExtendGraph(TF_DeprecatedSession* session, const void* graph_def,
                                   size_t length, TF_Status* status);
TF_CAPI_EXPORT void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options,
                           const char** input_names, TF_Tensor** inputs, int num_inputs,
                           const char** output_names, TF_Tensor** outputs, int num_outputs,
                           const char** target_names, int num_targets, TF_Buffer* run_metadata,
                           TF_Status* status);
TF_CAPI_EXPORT void TF_PRunSetup(TF_DeprecatedSession* session, const char** input_names,
                                 int num_inputs, const char** output_names, int num_outputs,
                                 const char** target_names, int num_targets, const char** handle,
                                 TF_Status* status);
TF_CAPI_EXPORT void TF_PRun(TF_DeprecatedSession* session, const char* handle,
                            const char** input_names, TF_Tensor** inputs, int num_inputs,
                            const char** output_names, TF_Tensor** outputs, int num_outputs,
                            const char** target_names, int num_targets, TF_Status* status);
TF_CAPI_EXPORT TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session,
                                                              TF_Status* status);
TF_CAPI_EXPORT void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status);
TF_CAPI_EXPORT void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
