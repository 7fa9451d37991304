#include "c_api/handles.h"

namespace {

using runnel::TString;

// A null string reads as an empty one, and what is written to it is lost.
TString& Unwrap(const TF_TString* string) {
  if (string) return *reinterpret_cast<TString*>(const_cast<TF_TString*>(string));
  thread_local TString none;
  none.Clear();
  return none;
}

}  // namespace

void TF_StringInit(TF_TString* string) { new (&Unwrap(string)) TString; }

void TF_StringCopy(TF_TString* string, const char* bytes, size_t size) {
  try {
    Unwrap(string) = std::string_view(bytes, size);
  } catch (const std::bad_alloc&) {
    Unwrap(string).Clear();
  }
}

void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size) {
  Unwrap(string).AssignView({bytes, size});
}

void TF_StringDealloc(TF_TString* string) { Unwrap(string).Clear(); }

const char* TF_StringGetDataPointer(const TF_TString* string) {
  return Unwrap(string).view().data();
}

size_t TF_StringGetSize(const TF_TString* string) { return Unwrap(string).view().size(); }

size_t TF_StringGetCapacity(const TF_TString* string) { return Unwrap(string).capacity(); }

TF_TString_Type TF_StringGetType(const TF_TString* string) {
  return static_cast<TF_TString_Type>(Unwrap(string).form());
}
