#include "c_api/handles.h"

namespace runnel {

void SetFromException(TF_Status* status) noexcept {
  if (status == nullptr) return;
  try {
    const Error error = Error::Current();
    status->message = error.what();
    status->code = error.code();
  } catch (...) {
    status->message.clear();
    status->code = Code::kResourceExhausted;
  }
}

}  // namespace runnel

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }

void TF_DeleteStatus(TF_Status* status) { delete status; }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  runnel::Guarded(status,
                  [&] { *status = {static_cast<runnel::Code>(code), message ? message : ""}; });
}

TF_Code TF_GetCode(const TF_Status* status) { return static_cast<TF_Code>(status->code); }

const char* TF_Message(const TF_Status* status) {
  return status->code == runnel::Code::kOk ? "" : status->message.c_str();
}
