#include "compile/schedule.h"

#include <algorithm>

#include "compile/arena_layout.h"
#include "compile/kernel.h"
#include "ops/view.h"

namespace runnel {
namespace {

// What is known of one value, by id.
struct Life {
  // A value that is a contiguous part of another needs no memory of its own. `root` has the memory.
  const Value* root = nullptr;
  int64_t offset = 0;          // In bytes, within the root.
  bool on_heap = false;        // Of a root.
  int64_t last_use = -1;       // Of the value itself.
  int64_t last_root_use = -1;  // Of a root and all its parts.
  int slot = -1;
  const Value* home = nullptr;  // Memory that the block was given, where the value is computed.
};

// When threads divide a value, each part stays in one core's cache. A later value of the same size
// is divided alike; any other would pull the memory from core to core. Below this size, one thread
// does all.
constexpr int64_t kDividedBytes = 32 << 10;

bool IsDynamic(const Call& call) { return !call.IsStatic() && !call.op->Has(kAnyShape); }

class Scheduler {
 public:
  Scheduler(std::shared_ptr<const Block> block, ScheduleOptions options)
      : block_(*block),
        options_(options),
        lives_(block_.value_storage.size()),
        plan_{std::move(block)} {}

  Plan Run() && {
    FindLives();
    for (const Value& value : block_.value_storage) {
      const bool has_memory = value.producer && !value.producer->dead &&
                              lives_[value.id].root == &value && !lives_[value.id].home;
      if (has_memory && InArena(&value) && value.bytes() >= kDividedBytes && !options_.serial)
        ++still_to_place_[value.bytes()];
    }
    for (const Value* parameter : block_.parameters) SlotOf(parameter);
    for (int64_t position = 0; position < std::ssize(block_.calls); ++position)
      Add(*block_.calls[position], position);
    for (const Value* result : block_.results) plan_.results.push_back(SlotOf(result));
    plan_.arena_bytes = arena_.size();
    return std::move(plan_);
  }

 private:
  Life& LifeOf(const Value* value) {
    Life& life = lives_[value->id];
    return life.home ? lives_[life.home->id] : life;
  }
  Life& RootOf(const Value* value) { return LifeOf(LifeOf(value).root); }
  bool HasHome(const Value* value) const { return lives_[value->id].home != nullptr; }
  bool InArena(const Value* value) { return !RootOf(value).on_heap; }

  void Use(const Value* value, int64_t position) {
    LifeOf(value).last_use = RootOf(value).last_root_use = position;
  }

  void FindLives() {
    for (const Value& value : block_.value_storage)
      LifeOf(&value) = {.root = &value, .on_heap = value.producer == nullptr};
    for (const Call* call : block_.calls) {
      if (!call->Is("_Store")) continue;
      const Value* value = call->inputs[0];
      const bool ready = call->inputs[1]->id < value->id;
      if (value->producer && !MakesOwnOutputs(*value->producer) && !HasHome(value) && ready)
        lives_[value->id].home = call->inputs[1];
    }
    for (int64_t position = 0; position < std::ssize(block_.calls); ++position) {
      const Call& call = *block_.calls[position];
      const StridedView* view = call.outputs.empty() ? nullptr : ViewOf(call.outputs[0]);
      const bool shares = call.op->Has(kKeepsInputs) || (call.op->view && view == nullptr);
      for (const Value* input : call.inputs) {
        Use(input, position);
        RootOf(input).on_heap |= shares;
      }
      if (call.guard) Use(call.guard, position);
      for (const Value* output : call.outputs) {
        Life& life = LifeOf(output);
        if (view && view->contiguous()) {
          life.root = LifeOf(call.inputs[0]).root;
          life.offset = LifeOf(call.inputs[0]).offset + view->offset * ElementSize(output->dtype);
        } else if (!HasHome(output)) {
          life.on_heap = IsDynamic(call) || MakesOwnOutputs(call) || !IsPlain(output->dtype);
        }
        Use(output, position);
      }
    }
    for (const Value* result : block_.results) {
      Use(result, INT64_MAX);
      RootOf(result).on_heap = true;
    }
  }

  int64_t Allocate(int64_t bytes) {
    if (const auto left = still_to_place_.find(bytes); left != still_to_place_.end())
      --left->second;
    Ints& kept = kept_[bytes];
    if (kept.empty()) return arena_.Allocate(bytes);
    const int64_t offset = kept.back();
    kept.pop_back();
    return offset;
  }

  void Free(int64_t offset, int64_t bytes) {
    const auto left = still_to_place_.find(bytes);
    if (left != still_to_place_.end() && left->second > std::ssize(kept_[bytes])) {
      kept_[bytes].push_back(offset);
    } else {
      arena_.Free(offset, bytes);
    }
  }

  int SlotOf(const Value* value) {
    Life& life = LifeOf(value);
    if (life.slot >= 0) return life.slot;
    Slot slot = {value, value->constant ? Slot::Place::kConstant : Slot::Place::kHeap};
    if (InArena(value)) {
      slot.place = Slot::Place::kArena;
      slot.offset = life.root == value ? Allocate(value->bytes())
                                       : plan_.slots[RootOf(value).slot].offset + life.offset;
    }
    plan_.slots.push_back(slot);
    return life.slot = static_cast<int>(plan_.slots.size() - 1);
  }

  Kernel Prepare(const Call& call) const {
    try {
      return MakeKernel(call);
    } catch (const Error& error) {
      if (!options_.optional && call.guard == nullptr) call.Rethrow();
      return [error](Context&) { throw Error(error); };
    }
  }

  void Add(const Call& call, int64_t position) {
    Step step = {.call = &call, .specialize = MakeKernel, .own_outputs = MakesOwnOutputs(call)};
    Values operands = call.inputs;
    operands.insert(operands.end(), call.outputs.begin(), call.outputs.end());
    for (const Value* operand : operands) step.slots.push_back(SlotOf(operand));
    if (call.guard) step.guard = SlotOf(operands.emplace_back(call.guard));
    for (int i = 0; i < std::ssize(call.outputs); ++i) {
      if (!step.own_outputs && !InArena(call.outputs[i]) && !HasHome(call.outputs[i]))
        step.allocate.push_back(i);
    }
    for (int i = 0; i < std::min(call.arity(), 64); ++i) {
      const Value* input = call.inputs[i];
      if (LifeOf(input).last_use == position && !input->constant && !InArena(input) &&
          std::ranges::count(call.inputs, input) == 1) {
        step.last_uses |= uint64_t{1} << i;
      }
    }
    for (const Value* operand : operands) {
      Life& root = RootOf(operand);
      if (InArena(operand) && root.last_root_use == position) {
        Free(plan_.slots[root.slot].offset, root.root->bytes());
        root.last_root_use = -1;
      } else if (Life& life = LifeOf(operand);
                 !InArena(operand) && !operand->constant && life.last_use == position) {
        step.release.push_back(life.slot);
        life.last_use = -1;
      }
    }
    // A part of something in the arena is just an address.
    if (call.Is("_View") && step.own_outputs && InArena(call.outputs[0])) return;
    if (call.Is("_Store") && step.slots[0] == step.slots[1]) return;
    if (!IsDynamic(call)) step.kernel = Prepare(call);
    plan_.steps.push_back(std::move(step));
  }

  const Block& block_;
  ScheduleOptions options_;
  std::map<int64_t, int64_t> still_to_place_;  // Of divided values, by size.
  std::map<int64_t, Ints> kept_;               // Offsets that are free, but kept for those.
  std::vector<Life> lives_;
  ArenaLayout arena_;
  Plan plan_;
};

}  // namespace

Plan Schedule(std::shared_ptr<const Block> block, ScheduleOptions options) {
  return Scheduler(std::move(block), options).Run();
}

}  // namespace runnel
