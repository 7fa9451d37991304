#include "tasks/meetings.h"

#include <algorithm>

#include "core/error.h"

namespace runnel {

std::string NameOf(const Arrival& arrival) {
  return fmt::format("collective {} of group {}", arrival.instance_key, arrival.group_key);
}

Status Judge(const Meeting& meeting, FunctionRef<std::string(const Arrival&)> name) {
  return Catching([&] {
    const Arrival& first = meeting[0];
    for (const Arrival& other : meeting) {
      if (other.group_size != first.group_size) {
        Fail(Code::kInvalidArgument, "in {}, {} gives the group {} members, but {} gives it {}",
             NameOf(first), name(other), other.group_size, name(first), first.group_size);
      }
      if (other.action != first.action) {
        Fail(Code::kInvalidArgument, "in {}, {} {}, but {} {}", NameOf(first), name(other),
             other.action, name(first), first.action);
      }
    }
    if (!first.action.starts_with("broadcasts")) return;
    const auto senders = std::ranges::count(meeting, true, &Arrival::sends);
    Require(senders == 1, "{} is a broadcast with {} senders; it needs one", NameOf(first),
            senders);
  });
}

std::optional<Meeting> Meetings::Arrive(Arrival arrival) {
  auto found = std::ranges::find_if(open_, [&](const Meeting& meeting) {
    return meeting[0].group_key == arrival.group_key &&
           meeting[0].instance_key == arrival.instance_key &&
           std::ranges::count(meeting, arrival.device, &Arrival::device) == 0;
  });
  if (found == open_.end()) found = open_.emplace(open_.end());
  const int size = arrival.group_size;
  const bool agreed = found->empty() || found->front().group_size == size;
  const auto place = std::ranges::upper_bound(*found, arrival.device, {}, &Arrival::device);
  found->insert(place, std::move(arrival));
  if (agreed && std::ssize(*found) < size) return std::nullopt;
  Meeting meeting = std::move(*found);
  open_.erase(found);
  return meeting;
}

}  // namespace runnel
