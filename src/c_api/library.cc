#include "c_api/handles.h"
#include "core/print_listeners.h"
#include "format/codec.h"
#include "format/wire.h"

using namespace runnel;

namespace {

struct KernelList : Message {
  struct Kernel : Message {
    std::string op, device_type;

    static void Fields(auto& m, auto&& field) {
      field(1, "op", m.op);
      field(2, "device_type", m.device_type);
    }
  };

  std::vector<Kernel> kernel;

  static void Fields(auto& m, auto&& field) { field(1, "kernel", m.kernel); }
};

TF_Buffer* ListKernels(std::span<const std::string_view> ops) {
  KernelList list;
  for (const std::string_view op : ops) {
    if (FindPublicOp(op)) list.kernel.push_back({.op = std::string(op), .device_type = "CPU"});
  }
  return NewBuffer(wire::WriteMessage(list));
}

std::nullptr_t RefusePlugin(TF_Status* status) {
  return Guarded(status, []() -> std::nullptr_t {
    Fail(Code::kUnimplemented,
         "Runnel cannot load TensorFlow's plug-ins, which need its C++ internals");
  });
}

std::nullptr_t RefuseServer(TF_Status* status) {
  return Guarded(
      status, []() -> std::nullptr_t { Fail(Code::kUnimplemented, "Runnel has no gRPC server"); });
}

}  // namespace

const char* TF_Version() { return RUNNEL_TENSORFLOW_VERSION; }

TF_Buffer* TF_GetAllOpList() {
  return Guarded(nullptr, [] {
    OpList list;
    for (const std::string_view name : OpNames()) list.op.push_back(FindOp(name)->def);
    return NewBuffer(Encode(list));
  });
}

TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  return Guarded(status, [] { return ListKernels(OpNames()); });
}

TF_Buffer* TF_GetRegisteredKernelsForOp(const char* name, TF_Status* status) {
  return Guarded(status, [&] { return ListKernels(std::array{Text(name, "name")}); });
}

void TF_RegisterLogListener(void (*listener)(const char*)) {
  if (listener) Guarded(nullptr, [&] { AddPrintListener(listener); });
}

TF_Library* TF_LoadLibrary(const char* /*path*/, TF_Status* status) { return RefusePlugin(status); }
TF_Library* TF_LoadPluggableDeviceLibrary(const char* /*path*/, TF_Status* status) {
  return RefusePlugin(status);
}
void TF_RegisterFilesystemPlugin(const char* /*path*/, TF_Status* status) { RefusePlugin(status); }
TF_Buffer TF_GetOpList(TF_Library* /*library*/) { return {}; }
void TF_DeleteLibraryHandle(TF_Library* /*library*/) {}
void TF_DeletePluggableDeviceLibraryHandle(TF_Library* /*library*/) {}

TF_Server* TF_NewServer(const void* /*server_def*/, size_t /*length*/, TF_Status* status) {
  return RefuseServer(status);
}
void TF_ServerStart(TF_Server* /*server*/, TF_Status* status) { RefuseServer(status); }
void TF_ServerStop(TF_Server* /*server*/, TF_Status* status) { RefuseServer(status); }
void TF_ServerJoin(TF_Server* /*server*/, TF_Status* status) { RefuseServer(status); }
const char* TF_ServerTarget(TF_Server* /*server*/) { return ""; }
void TF_DeleteServer(TF_Server* /*server*/) {}
