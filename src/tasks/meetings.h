// Matching the members of collectives, which may arrive in any order.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "runnel/function_ref.h"
#include "runnel/status.h"

namespace runnel {

// One member's part in one collective.
struct Arrival {
  int group_size = 0, group_key = 0, instance_key = 0;
  int task = 0, device = 0;
  bool sends = false;  // It is the source of a broadcast.
  // What all members must agree on, as in "gathers float32 [2,3]".
  std::string action = {};
  int64_t ticket = 0;  // Tells it from the others of its task.
};

// The arrivals of one collective, in the order of their devices.
using Meeting = std::vector<Arrival>;

// "collective 7 of group 1".
std::string NameOf(const Arrival& arrival);
// An error, unless the members can go ahead. `name` gives the words for one.
Status Judge(const Meeting& meeting, FunctionRef<std::string(const Arrival&)> name);

// The meetings that lack members. A member who comes again with the same keys joins the next one.
class Meetings {
 public:
  // Takes the meeting out if it is now complete, or if its members disagree on its size.
  std::optional<Meeting> Arrive(Arrival arrival);
  std::list<Meeting>& open() { return open_; }

 private:
  std::list<Meeting> open_;
};

}  // namespace runnel
