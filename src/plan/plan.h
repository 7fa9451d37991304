#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/call.h"

namespace runnel {

// Where a value lives while a plan runs.
struct Slot {
  enum class Place : uint8_t {
    kConstant,
    kArena,  // At a fixed offset, borrowed.
    kHeap,   // Set in each run, and released after its last use. Parameters are here too.
  };

  const Value* value;
  Place place;
  int64_t offset = 0;
};

struct Step {
  const Call* call;
  // Null if the call's shapes depend on data. Then `specialize` makes one for each set that turns
  // up.
  Kernel kernel;
  Kernel (*specialize)(const Call&) = nullptr;

  std::vector<int> slots;     // The inputs, then the outputs.
  int guard = -1;             // A slot.
  std::vector<int> allocate;  // Outputs, by position, to put on the heap before the kernel runs.
  std::vector<int> release;   // Slots that die here.
  uint64_t last_uses = 0;     // As in Context.
  bool own_outputs = false;   // The kernel makes its outputs.

  // Nothing to do but call the kernel.
  bool plain() const {
    return kernel && guard < 0 && !own_outputs && allocate.empty() && release.empty();
  }
};

// A block, ready to run: a flat list of steps over preassigned memory. It never changes, and any
// number of Workspaces may run it at once.
struct Plan {
  std::shared_ptr<const Block> block;
  std::vector<Slot> slots;  // The parameters come first.
  std::vector<Step> steps;
  std::vector<int> results;
  int64_t arena_bytes = 0;
  int device = 0;
};

// One line on a call: its node, its op, what is fused into it, and its shapes.
std::string Describe(const Call& call);

}  // namespace runnel
