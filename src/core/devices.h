#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/config.h"

namespace runnel {

// What a name such as "/job:worker/device:CPU:1", "/cpu:0" or "/device:CPU:*" asks for. A part that
// is absent may be anything.
struct DeviceName {
  // Throws INVALID_ARGUMENT if it is malformed.
  static DeviceName Parse(std::string_view name);

  bool Admits(const DeviceName& device) const;
  // In the first of those forms.
  std::string ToString() const;

  std::optional<std::string> job, type;
  std::optional<int> replica, task, id;
};

// The devices of a session or an eager context. The first is the default.
class Devices {
 public:
  Devices() : Devices(ConfigProto()) {}
  explicit Devices(const ConfigProto& config);

  const std::vector<DeviceAttributes>& list() const { return list_; }
  int size() const { return static_cast<int>(list_.size()); }
  bool soft() const { return soft_; }
  // Whether the caller said how many there are.
  bool counted() const { return counted_; }

  bool Admits(const DeviceName& name, int device) const { return name.Admits(names_[device]); }
  // The first that `name` admits; -1 if there is none.
  int Find(const DeviceName& name) const;
  // Throws INVALID_ARGUMENT, listing the devices, if there is none.
  int Get(std::string_view name) const;

 private:
  std::vector<DeviceAttributes> list_;
  std::vector<DeviceName> names_;
  bool soft_;
  bool counted_;
};

}  // namespace runnel
