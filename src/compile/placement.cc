#include "compile/placement.h"

#include <numeric>

namespace runnel {
namespace {

// The node that holds the state which `node` works on; or null.
const Node* OwnerOf(const Node& node) {
  const Role role = node.role();
  if (!node.op || role == Role::kCall || role == Role::kIf || role == Role::kCase ||
      role == Role::kWhile)
    return nullptr;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.TakesReference(i) || node.inputs[i].dtype() == DType::kResource)
      return node.inputs[i].node;
  }
  return nullptr;
}

}  // namespace

const Placement::Groups& Placement::GroupsOf(const NodeSet& nodes) {
  const auto [entry, fresh] = groups_.try_emplace(&nodes);
  Groups& groups = entry->second;
  if (!fresh) return groups;
  std::vector<int>& leaders = groups.leaders;
  leaders.resize(nodes.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](int id) {
    while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];
    return id;
  };
  const auto join = [&](const Node& node, const Node* other) {
    if (other) leaders[leader(node.id)] = leader(other->id);
  };
  for (int id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    join(node, OwnerOf(node));
    const AttrValue* classes = node.attrs().Find("_class");
    for (const std::string& name : classes ? ListOf(*classes).s : std::vector<std::string>()) {
      if (name.starts_with(kColocatedWith))
        join(node, nodes.Find(name.substr(kColocatedWith.size())));
    }
  }
  for (int id = 0; id < nodes.size(); ++id) {
    leaders[id] = leader(id);
    if (!nodes[id].def.device.empty() && OwnerOf(nodes[id]) == nullptr)
      groups.askers[leaders[id]].push_back(&nodes[id]);
  }
  return groups;
}

int Placement::Choose(std::span<const Node* const> askers, int inherited) const {
  std::vector<int> left(devices_.size());
  std::iota(left.begin(), left.end(), 0);
  for (const Node* asker : askers) {
    const auto narrow = [&](const DeviceName& name) {
      const auto refused = [&](int device) { return !devices_.Admits(name, device); };
      if (std::ranges::all_of(left, refused)) return false;
      std::erase_if(left, refused);
      return true;
    };
    DeviceName name;
    const Status granted = Catching([&] {
      name = DeviceName::Parse(asker->def.device);
      devices_.Get(asker->def.device);
      Require(narrow(name), "it asks for '{}', but is colocated with '{}', which asks for '{}'",
              asker->def.device, askers[0]->name(), askers[0]->def.device);
    });
    if (granted.ok()) continue;
    // A node keeps its task, even if that lacks the device.
    const bool task_missing = devices_.in_cluster() && name.task &&
                              name.job.value_or(std::string(kWorkerJob)) == kWorkerJob &&
                              !narrow({.task = name.task});
    if (!devices_.soft() && (devices_.counted() || !asker->imported || task_missing)) {
      Fail(Code::kInvalidArgument,
           "cannot place '{}': {}; allow_soft_placement lets it run elsewhere", asker->name(),
           granted.message());
    }
  }
  if (std::ranges::count(left, inherited) > 0) return inherited;
  const auto near = std::ranges::find(left, devices_.TaskOf(inherited),
                                      [&](int device) { return devices_.TaskOf(device); });
  return near == left.end() ? left[0] : *near;
}

int Placement::DeviceOf(const NodeSet& nodes, const Node& node, int inherited) {
  if (devices_.size() == 1 && !devices_.in_cluster()) {
    const Node* asker = &node;
    const bool open = node.def.device.empty() || (node.imported && !devices_.counted());
    return open ? 0 : Choose({&asker, 1}, 0);
  }
  const Groups& groups = GroupsOf(nodes);
  const auto askers = groups.askers.find(groups.leaders[node.id]);
  if (askers == groups.askers.end()) return inherited;
  const std::tuple key(&nodes, askers->first, inherited);
  if (!chosen_.contains(key)) chosen_.emplace(key, Choose(askers->second, inherited));
  return chosen_[key];
}

}  // namespace runnel
