#pragma once

#include <map>
#include <optional>

#include "graph/call.h"

namespace runnel {

// Where the resources of a plan in a cluster are. Within a process a handle works on any device,
// but it means nothing to another task. So a call goes to its resource, however it got the handle.
class Homes {
 public:
  // `caller` is the first device of the task that runs the plan, which has the feeds.
  Homes(const Devices& devices, int caller) : devices_(devices), caller_(caller) {}

  int caller() const { return caller_; }

  // A node on this device has named the resource of a constant handle.
  void Settle(const Value& handle, int device);
  // Nothing if the value is not a resource's handle, or is one that a loop carries.
  std::optional<int> Of(const Value& value) const;
  // Throws unless the value may be used on the device's task.
  void CheckAt(const Value& value, int device) const;

  // `asked`, unless the resources or a loop's effects are on another task.
  int DeviceFor(const Values& inputs, int asked) const;
  int DeviceForLoop(const Block& condition, const Block& body, int asked) const;

 private:
  const Devices& devices_;
  int caller_;
  std::map<const Object*, int> settled_;
};

}  // namespace runnel
