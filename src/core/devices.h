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

// The job of a cluster's tasks.
inline constexpr std::string_view kWorkerJob = "worker";

// The devices of a session or an eager context. In a cluster, every task has the same list: those
// of task 0, then those of task 1, and so on.
class Devices {
 public:
  Devices() : Devices(ConfigProto()) {}
  // `tasks` is 0 outside a cluster.
  explicit Devices(const ConfigProto& config, int task = 0, int tasks = 0);

  const std::vector<DeviceAttributes>& list() const { return list_; }
  int size() const { return static_cast<int>(list_.size()); }
  bool soft() const { return soft_; }
  // Whether the caller said how many there are.
  bool counted() const { return counted_; }

  bool in_cluster() const { return in_cluster_; }
  int per_task() const { return per_task_; }
  int TaskOf(int device) const { return device / per_task_; }
  // This process's first device, which is the default.
  int own() const { return own_; }
  bool IsOwn(int device) const { return TaskOf(device) == TaskOf(own_); }

  bool Admits(const DeviceName& name, int device) const { return name.Admits(names_[device]); }
  // The first that `name` admits, of this process if possible; -1 if there is none.
  int Find(const DeviceName& name) const;
  // Throws INVALID_ARGUMENT, listing the devices, if there is none.
  int Get(std::string_view name) const;

 private:
  std::vector<DeviceAttributes> list_;
  std::vector<DeviceName> names_;
  bool soft_;
  bool counted_;
  bool in_cluster_;
  int per_task_;
  int own_;
};

}  // namespace runnel
