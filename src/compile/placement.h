#pragma once

#include <map>
#include <vector>

#include "core/devices.h"
#include "graph/node_set.h"

namespace runnel {

// Gives each node a device: the first that it and all that are colocated with it admit. An op on a
// variable runs where the variable is.
class Placement {
 public:
  explicit Placement(const Devices& devices) : devices_(devices) {}

  // `inherited` is for a node that leaves the choice open. Throws if no device will do, unless
  // placement is soft. It is soft too for an imported node, if the caller did not count devices:
  // models are often saved with the names of devices that they were trained on.
  int DeviceOf(const NodeSet& nodes, const Node& node, int inherited);

 private:
  struct Groups {
    std::vector<int> leaders;                        // By node id.
    std::map<int, std::vector<const Node*>> askers;  // By leader: the members that name a device.
  };

  const Groups& GroupsOf(const NodeSet& nodes);
  int Choose(std::span<const Node* const> askers, int inherited) const;

  const Devices& devices_;
  std::map<const NodeSet*, Groups> groups_;
  std::map<std::tuple<const NodeSet*, int, int>, int> chosen_;  // By leader and inherited device.
};

}  // namespace runnel
