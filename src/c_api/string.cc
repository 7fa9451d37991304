#include "c_api/handles.h"

namespace {

using runnel::TString;

TString& Unwrap(TF_TString* string) { return *reinterpret_cast<TString*>(string); }
const TString& Unwrap(const TF_TString* string) {
  return *reinterpret_cast<const TString*>(string);
}

}  // namespace

void TF_StringInit(TF_TString* string) { new (string) TString; }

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
