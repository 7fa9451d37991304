/* What the library has, and what it lacks. The caller deletes the buffers that are returned. */
#ifndef TENSORFLOW_C_LIBRARY_H_
#define TENSORFLOW_C_LIBRARY_H_

#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The TensorFlow release whose behaviour this library matches, as "N.N.N". */
TF_CAPI_EXPORT const char* TF_Version(void);
/* A serialized OpList. */
TF_CAPI_EXPORT TF_Buffer* TF_GetAllOpList(void);
/* A serialized KernelList, with one entry for each op. */
TF_CAPI_EXPORT TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status);
TF_CAPI_EXPORT TF_Buffer* TF_GetRegisteredKernelsForOp(const char* name, TF_Status* status);

/* From now on, what PrintV2 prints goes to the listeners instead. */
TF_CAPI_EXPORT void TF_RegisterLogListener(void (*listener)(const char*));

/* How a binding presents ops: their names, argument orders and docs. */
typedef struct TF_ApiDefMap TF_ApiDefMap;

/* Starts from a serialized OpList. */
TF_CAPI_EXPORT TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* op_list, TF_Status* status);
TF_CAPI_EXPORT void TF_DeleteApiDefMap(TF_ApiDefMap* map);
/* Merges in an ApiDefs message in text form. All calls must come before the first of the next. */
TF_CAPI_EXPORT void TF_ApiDefMapPut(TF_ApiDefMap* map, const char* text, size_t length,
                                    TF_Status* status);
/* A serialized ApiDef; NULL if there is no such op. */
TF_CAPI_EXPORT TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* map, const char* name, size_t length,
                                          TF_Status* status);

/* TensorFlow's plug-ins and its gRPC server are not supported: these give TF_UNIMPLEMENTED. */

typedef struct TF_Library TF_Library;
typedef struct TF_Server TF_Server;

TF_CAPI_EXPORT TF_Library* TF_LoadLibrary(const char* path, TF_Status* status);
TF_CAPI_EXPORT TF_Library* TF_LoadPluggableDeviceLibrary(const char* path, TF_Status* status);
TF_CAPI_EXPORT void TF_RegisterFilesystemPlugin(const char* path, TF_Status* status);
TF_CAPI_EXPORT TF_Server* TF_NewServer(const void* server_def, size_t length, TF_Status* status);
TF_CAPI_EXPORT void TF_ServerStart(TF_Server* server, TF_Status* status);
TF_CAPI_EXPORT void TF_ServerStop(TF_Server* server, TF_Status* status);
TF_CAPI_EXPORT void TF_ServerJoin(TF_Server* server, TF_Status* status);

/* So these only ever see NULL. */
TF_CAPI_EXPORT TF_Buffer TF_GetOpList(TF_Library* library);
TF_CAPI_EXPORT void TF_DeleteLibraryHandle(TF_Library* library);
TF_CAPI_EXPORT void TF_DeletePluggableDeviceLibraryHandle(TF_Library* library);
TF_CAPI_EXPORT const char* TF_ServerTarget(TF_Server* server);
TF_CAPI_EXPORT void TF_DeleteServer(TF_Server* server);

#ifdef __cplusplus
}
#endif
#endif
