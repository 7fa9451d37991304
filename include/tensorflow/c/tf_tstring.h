/* An element of a string tensor. Its bytes may include NULs. */
#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_TString {
  uint64_t opaque[3];
} TF_TString;

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,  /* Up to 22 bytes, held within the struct. */
  TF_TSTR_LARGE = 1,  /* Owns memory on the heap. */
  TF_TSTR_OFFSET = 2, /* The bytes lie at a fixed distance from the struct. */
  TF_TSTR_VIEW = 3    /* Points to someone else's bytes. */
} TF_TString_Type;

/* Makes raw memory an empty string. Call it before any of the others. */
TF_CAPI_EXPORT void TF_StringInit(TF_TString* string);
/* Copies the bytes. If memory runs out, the string is left empty. */
TF_CAPI_EXPORT void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
/* Points to the bytes, which must outlive the string's use. */
TF_CAPI_EXPORT void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size);
/* Frees what the string owns, and leaves it empty. */
TF_CAPI_EXPORT void TF_StringDealloc(TF_TString* string);

TF_CAPI_EXPORT const char* TF_StringGetDataPointer(const TF_TString* string);
TF_CAPI_EXPORT size_t TF_StringGetSize(const TF_TString* string);
TF_CAPI_EXPORT size_t TF_StringGetCapacity(const TF_TString* string);
TF_CAPI_EXPORT TF_TString_Type TF_StringGetType(const TF_TString* string);

/* The names under which libtensorflow's headers define the same functions inline. */
static inline void TF_TString_Init(TF_TString* string) { TF_StringInit(string); }
static inline void TF_TString_Copy(TF_TString* string, const char* bytes, size_t size) {
  TF_StringCopy(string, bytes, size);
}
static inline void TF_TString_AssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_StringAssignView(string, bytes, size);
}
static inline void TF_TString_Dealloc(TF_TString* string) { TF_StringDealloc(string); }
static inline const char* TF_TString_GetDataPointer(const TF_TString* string) {
  return TF_StringGetDataPointer(string);
}
static inline size_t TF_TString_GetSize(const TF_TString* string) {
  return TF_StringGetSize(string);
}
static inline size_t TF_TString_GetCapacity(const TF_TString* string) {
  return TF_StringGetCapacity(string);
}
static inline TF_TString_Type TF_TString_GetType(const TF_TString* string) {
  return TF_StringGetType(string);
}

#ifdef __cplusplus
}
#endif
#endif
