#include "plan/workspace.h"

#include "core/cancellation.h"
#include "graph/context.h"
#include "plan/step_recorder.h"

namespace runnel {

Workspace::Workspace(const Plan& plan)
    : plan_(plan),

      tensors_(plan.slots.size()),
      moves_result_(plan.results.size()) {
  for (size_t i = 0; i < plan.slots.size(); ++i) {
    if (plan.slots[i].place == Slot::Place::kConstant) tensors_[i] = plan.slots[i].value->constant;
  }
  std::vector<bool> used(plan.slots.size());
  for (size_t i = plan.results.size(); i-- > 0;) {
    const int slot = plan.results[i];
    moves_result_[i] = !used[slot] && plan.slots[slot].place == Slot::Place::kHeap;
    used[slot] = true;
  }
  for (const Step& step : plan.steps) {
    for (const int slot : step.slots) operands_.push_back(&tensors_[slot]);
    for (const int slot : step.release) used[slot] = true;
  }
  for (int i = 0; i < std::ssize(plan.block->parameters); ++i) {
    if (!used[i]) unused_parameters_.push_back(i);
  }
  for (size_t first = 0; const Step& step : plan.steps) {
    steps_.push_back({&step, operands_.data() + first, step.plain(),
                      step.kernel ? nullptr : std::make_unique<DynamicStep>(step)});
    first += step.slots.size();
  }
}

void Workspace::Begin(Scratch& arena) {
  for (const int slot : unused_parameters_) tensors_[slot].Reset();
  char* base = arena.Get<char>(plan_.arena_bytes);
  if (std::exchange(bound_arena_, base) == base) return;
  for (size_t i = 0; const auto& [value, place, offset] : plan_.slots) {
    if (place == Slot::Place::kArena)
      tensors_[i] = Tensor(value->dtype, value->shape, base + offset);
    ++i;
  }
}

void Workspace::RunKernel(const BoundStep& bound, Scratch& scratch) {
  const Step& step = *bound.step;
  const DynamicStep::Form* form = bound.dynamic ? &bound.dynamic->For(bound.tensors) : nullptr;
  const Call& call = form ? form->call : *step.call;
  Context context(call, bound.tensors, scratch, step.last_uses);
  for (const int i : step.allocate) context.Allocate(i, call.out(i));
  (form ? form->kernel : step.kernel)(context);
  // Later steps were prepared for the shapes that the rules promised.
  for (int i = 0; step.own_outputs && i < std::ssize(call.outputs); ++i) {
    const Shape& shape = context.out(i).shape();
    Require(shape.CompatibleWith(step.call->out(i)),
            "expected output {} to have the shape {}, got {}", i, step.call->out(i), shape);
  }
}

inline void Workspace::RunStep(const BoundStep& bound, Scratch& scratch) {
  const Step& step = *bound.step;
  try {
    if (bound.plain) {
      Context context(*step.call, bound.tensors, scratch);
      step.kernel(context);
      return;
    }
    if (step.guard < 0 || *tensors_[step.guard].data<bool>()) RunKernel(bound, scratch);
  } catch (...) {
    step.call->Rethrow();
  }
  for (const int slot : step.release) tensors_[slot].Reset();
}

void Workspace::RunIn(Scratch& arena, Scratch& scratch) {
  Begin(arena);
  for (const BoundStep& step : steps_) RunStep(step, scratch);
}

void Workspace::RunWatched() {
  const RunContext& run = RunContext::Current();
  if (!run.watched()) return Run();
  std::vector<StepRecorder::Time> times(run.recorder ? steps_.size() + 1 : 0);
  Begin(arena_);
  for (size_t i = 0; i < steps_.size(); ++i) {
    ThrowIfStopped();
    if (run.recorder) times[i] = StepRecorder::Time::clock::now();
    RunStep(steps_[i], scratch_);
  }
  if (run.recorder == nullptr) return;
  times.back() = StepRecorder::Time::clock::now();
  run.recorder->Record(plan_, times);
}

std::unique_ptr<Workspace> Runner::Take() {
  if (Workspace* parked = parked_.exchange(nullptr, std::memory_order_acquire))
    return std::unique_ptr<Workspace>(parked);
  {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
      std::unique_ptr<Workspace> workspace = std::move(idle_.back());
      idle_.pop_back();
      return workspace;
    }
  }
  return std::make_unique<Workspace>(plan_);
}

void Runner::Return(std::unique_ptr<Workspace> workspace) {
  workspace.reset(parked_.exchange(workspace.release(), std::memory_order_acq_rel));
  if (workspace == nullptr) return;
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

}  // namespace runnel
