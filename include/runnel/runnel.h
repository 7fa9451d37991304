/* Runnel's additions to TensorFlow's C API. */
#ifndef RUNNEL_RUNNEL_H_
#define RUNNEL_RUNNEL_H_

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Options, without a ConfigProto. TF_SetConfig() replaces what these have set. */

/* The most threads that a run uses, the caller's included; 0 for every usable core. */
TF_CAPI_EXPORT void Runnel_SetThreads(TF_SessionOptions* options, int threads);
/* A run that takes longer fails with TF_DEADLINE_EXCEEDED; 0 for no limit. */
TF_CAPI_EXPORT void Runnel_SetTimeout(TF_SessionOptions* options, int64_t milliseconds);
/* There are then "/device:CPU:0" to "/device:CPU:count-1". */
TF_CAPI_EXPORT void Runnel_SetCpuDevices(TF_SessionOptions* options, int count);
/* The cards that become "/device:GPU:0" and so on, as in "2,0"; "" for all, and NULL for none. Each
 * is divided into `shares` devices. */
TF_CAPI_EXPORT void Runnel_SetGpus(TF_SessionOptions* options, const char* cards, int shares);
/* Whether a node whose device is missing runs elsewhere. */
TF_CAPI_EXPORT void Runnel_SetSoftPlacement(TF_SessionOptions* options, bool allow);

/* Whether a GPU may round the operands of float32 products and convolutions to 11 bits, for the
 * sessions and contexts that are made from now on. It may by default. */
TF_CAPI_EXPORT void Runnel_EnableTensorFloat32(bool enabled);

/* Several processes. A session whose target is "mpi" (TF_SetTarget) has the devices of all the
 * processes that were started with this one. */

/* Loads the MPI plug-in if need be, and gives this process's rank and the number of ranks. */
TF_CAPI_EXPORT void Runnel_JoinCluster(int* rank, int* size, TF_Status* status);
/* Waits until every rank has called it, for at most `milliseconds` if that is positive. */
TF_CAPI_EXPORT void Runnel_Barrier(int64_t milliseconds, TF_Status* status);

/* The signatures of a session that TF_LoadSessionFromSavedModel() made, which owns them. */

typedef struct Runnel_Endpoint {
  const char* name;
  TF_Output output; /* Its operation is NULL for a sparse or composite tensor. */
  TF_DataType dtype;
  int num_dims;        /* -1 if unknown. */
  const int64_t* dims; /* Each is -1 if unknown. */
} Runnel_Endpoint;

/* The inputs and the outputs are sorted by name. */
typedef struct Runnel_Signature {
  const char* name;
  int num_inputs;
  const Runnel_Endpoint* inputs;
  int num_outputs;
  const Runnel_Endpoint* outputs;
} Runnel_Signature;

/* All of them, sorted by name, and their number in *count. */
TF_CAPI_EXPORT const Runnel_Signature* Runnel_ListSignatures(TF_Session* session, int* count,
                                                             TF_Status* status);
/* NULL, with TF_NOT_FOUND, if there is none of this name. */
TF_CAPI_EXPORT const Runnel_Signature* Runnel_FindSignature(TF_Session* session, const char* name,
                                                            TF_Status* status);

/* Compiles the plan that TF_SessionRun() will use for these arguments, without running it. Of
 * `input_values` only the shapes count, and the value of a single bool. */
TF_CAPI_EXPORT void Runnel_Prepare(TF_Session* session, const TF_Output* inputs,
                                   TF_Tensor* const* input_values, int num_inputs,
                                   const TF_Output* outputs, int num_outputs,
                                   const TF_Operation* const* targets, int num_targets,
                                   TF_Status* status);

/* A run of fixed shapes, from and into the caller's memory, for threads that must not wait.
 *
 * Once it has run twice, Runnel_RunCall() neither allocates nor takes a lock, as long as the graph
 * holds only numbers in shapes that do not depend on data. The exceptions are variables: one that
 * the call writes is locked for the write, and an assignment from elsewhere to one that it reads
 * makes it compile again. A run on a GPU does both.
 *
 * Use a call on one thread at a time, and delete it before its session. */
typedef struct Runnel_Call Runnel_Call;

typedef struct Runnel_Feed {
  TF_Output input;
  int num_dims;
  const int64_t* dims;
} Runnel_Feed;

/* Compiles the plan. NULL on failure. */
TF_CAPI_EXPORT Runnel_Call* Runnel_NewCall(TF_Session* session, const Runnel_Feed* feeds,
                                           int num_feeds, const TF_Output* outputs, int num_outputs,
                                           const TF_Operation* const* targets, int num_targets,
                                           TF_Status* status);
/* The same, for inputs and outputs that are all in the memory of `device`, such as
 * "/device:GPU:0". The work that writes the inputs must be over before each run. */
TF_CAPI_EXPORT Runnel_Call* Runnel_NewCallOn(TF_Session* session, const char* device,
                                             const Runnel_Feed* feeds, int num_feeds,
                                             const TF_Output* outputs, int num_outputs,
                                             const TF_Operation* const* targets, int num_targets,
                                             TF_Status* status);
TF_CAPI_EXPORT void Runnel_DeleteCall(Runnel_Call* call);
/* Each of `inputs` has its elements in row-major order, and each of `outputs` room for
 * `capacities[i]` bytes. An output that does not fit is TF_OUT_OF_RANGE, and is not written. */
TF_CAPI_EXPORT void Runnel_RunCall(Runnel_Call* call, const void* const* inputs,
                                   void* const* outputs, const size_t* capacities,
                                   TF_Status* status);
/* An output's dimensions as far as the plan knows them; after a run, as they were in that run. They
 * belong to the call. Returns the rank, or -1. */
TF_CAPI_EXPORT int Runnel_CallOutputShape(const Runnel_Call* call, int index, const int64_t** dims);

/* Saving, in TensorFlow's formats. A save that fails or is killed leaves what was there before, or
 * else what is new, whole. Do not run a training step at the same time. */

/* Writes PREFIX.index and PREFIX.data-*, with each variable of the session's graph under the name
 * of its node. All must be initialized. */
TF_CAPI_EXPORT void Runnel_SaveCheckpoint(TF_Session* session, const char* prefix,
                                          TF_Status* status);
/* Gives each variable of the graph the value saved under its name. A failure changes none. */
TF_CAPI_EXPORT void Runnel_RestoreCheckpoint(TF_Session* session, const char* prefix,
                                             TF_Status* status);

/* These write a SavedModel as `folder`. If that exists, it must be empty or a SavedModel, whose
 * other files are kept.
 *
 * The new model has the tag "serve", and the nodes and variables that the signatures need. Of their
 * endpoints only `name` and `output` count. `init_op` is NULL, or a node to run at each load.
 * `source` is NULL, or the folder of a loaded model that the graph extends, whose assets and init
 * op are taken over. */
TF_CAPI_EXPORT void Runnel_SaveModel(TF_Session* session, const Runnel_Signature* signatures,
                                     int num_signatures, const TF_Operation* init_op,
                                     const char* source, const char* folder, TF_Status* status);
/* The new model is the one that the session was loaded from, in `source`, with the values that its
 * variables have now. The two folders may be the same. */
TF_CAPI_EXPORT void Runnel_SaveModelLike(TF_Session* session, const char* source,
                                         const char* folder, TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
