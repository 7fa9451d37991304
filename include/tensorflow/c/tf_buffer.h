/* A block of bytes, usually a serialized message. */
#ifndef TENSORFLOW_C_TF_BUFFER_H_
#define TENSORFLOW_C_TF_BUFFER_H_

#include <stddef.h>

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Buffer {
  const void* data;
  size_t length;
  /* If not NULL, TF_DeleteBuffer() calls it. */
  void (*data_deallocator)(void* data, size_t length);
} TF_Buffer;

/* An empty buffer, for the caller or a function to fill. */
TF_CAPI_EXPORT TF_Buffer* TF_NewBuffer(void);
/* A buffer that owns a copy of the bytes. */
TF_CAPI_EXPORT TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length);
TF_CAPI_EXPORT void TF_DeleteBuffer(TF_Buffer* buffer);
/* The struct by value, for languages that cannot follow a pointer to one. */
TF_CAPI_EXPORT TF_Buffer TF_GetBuffer(TF_Buffer* buffer);

#ifdef __cplusplus
}
#endif
#endif
