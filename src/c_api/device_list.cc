#include "c_api/session.h"

using namespace runnel;

namespace {

const DeviceAttributes& DeviceAt(const TF_DeviceList* list, int index) {
  const std::vector<DeviceAttributes>& devices = Required(list, "list").devices;
  Require(index >= 0 && index < std::ssize(devices), "there is no device {} among {}", index,
          devices.size());
  return devices[index];
}

}  // namespace

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return Guarded(status, [&] {
    auto list = std::make_unique<TF_DeviceList>();
    ThrowIfError(SessionOf(session).ListDevices(&list->devices));
    return list.release();
  });
}

TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session, TF_Status* status) {
  return TF_SessionListDevices(session, status);
}

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }

int TF_DeviceListCount(const TF_DeviceList* list) {
  return list ? static_cast<int>(list->devices.size()) : 0;
}

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guarded(status, [&] { return DeviceAt(list, index).name.c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guarded(status, [&] { return DeviceAt(list, index).device_type.c_str(); });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guarded(status, [&] { return DeviceAt(list, index).memory_limit; }, -1);
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guarded(status, [&] { return DeviceAt(list, index).incarnation; });
}
