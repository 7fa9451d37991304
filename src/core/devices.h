#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/gpu.h"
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

// The devices of a session or an eager context: its CPUs, and then its GPUs. In a cluster there are
// only CPUs, and every task has the same list: those of task 0, then those of task 1, and so on.
class Devices {
 public:
  // One CPU.
  Devices() : Devices({.device_count = {{.key = "GPU", .value = 0}}}) {}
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
  // This process's first device, a CPU.
  int own() const { return own_; }
  // Where a node goes that names none: the first GPU if there is one.
  int preferred() const { return preferred_; }
  // Null for a CPU.
  const std::shared_ptr<gpu::Device>& gpu(int device) const { return gpus_[device]; }
  bool IsOwn(int device) const { return TaskOf(device) == TaskOf(own_); }

  bool Admits(const DeviceName& name, int device) const { return name.Admits(names_[device]); }
  // The first that `name` admits, a GPU or of this process if possible; -1 if there is none.
  int Find(const DeviceName& name) const;
  // Throws INVALID_ARGUMENT if there is none, listing the devices and saying why GPUs are missing.
  int Get(std::string_view name) const;

 private:
  std::vector<DeviceAttributes> list_;
  std::vector<DeviceName> names_;
  std::vector<std::shared_ptr<gpu::Device>> gpus_;
  bool soft_;
  bool counted_;
  bool in_cluster_;
  bool sought_gpus_;
  int per_task_;
  int own_;
  int preferred_;
};

}  // namespace runnel
