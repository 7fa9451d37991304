#include <cstring>

#include "c_api/handles.h"
#include "core/file.h"

using runnel::Guarded;

void runnel::SetStatus(TF_Status* status, Status outcome) noexcept {
  if (status == nullptr) return;
  status->status = std::move(outcome);
  status->payloads.clear();
}

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }

void TF_DeleteStatus(TF_Status* status) { delete status; }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  Guarded(status, [&] {
    runnel::SetStatus(status, {static_cast<runnel::Code>(code), message ? message : ""});
  });
}

void TF_SetStatusFromIOError(TF_Status* status, int error, const char* context) {
  Guarded(status, [&] {
    runnel::SetStatus(
        status, {runnel::CodeOfErrno(error), fmt::format("{}; {}", context ? context : "",
                                                         std::generic_category().message(error))});
  });
}

TF_Code TF_GetCode(const TF_Status* status) {
  return status ? static_cast<TF_Code>(status->status.code()) : TF_INVALID_ARGUMENT;
}

const char* TF_Message(const TF_Status* status) {
  return status ? status->status.message().c_str() : "'status' is null";
}

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status && !status->status.ok() && key && value)
    Guarded(nullptr, [&] { status->payloads[key] = value; });
}

void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visitor, void* capture) {
  if (status == nullptr || visitor == nullptr) return;
  for (const auto& [key, value] : status->payloads) visitor(key.c_str(), value.c_str(), capture);
}
