#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/buffer.h"
#include "core/tensor.h"
#include "plan/dynamic_step.h"
#include "plan/plan.h"

namespace runnel {

// The executor: the memory for one run of a plan at a time. After a run has thrown, discard it.
class Workspace {
 public:
  explicit Workspace(const Plan& plan);

  // Set each parameter before each run. One that is borrowed must last until the results are taken.
  Tensor& parameter(size_t i) { return tensors_[i]; }

  void Run() { RunIn(arena_, scratch_); }
  // Between steps, also stops or takes the time as the current RunContext asks.
  void RunWatched();

  // In memory that the caller lends for the run.
  void RunIn(Scratch& arena, Scratch& scratch);

  // Take each result once, in order. It keeps its memory alive, but may share it. One that a
  // skipped step would have made is empty or stale.
  Tensor TakeResult(size_t i) {
    Tensor& tensor = tensors_[plan_.results[i]];
    if (!tensor.buffer() && tensor) return tensor.Copy();
    return moves_result_[i] ? std::move(tensor) : tensor;
  }

 private:
  struct BoundStep {
    const Step* step;
    Tensor* const* tensors;
    bool plain;
    std::unique_ptr<DynamicStep> dynamic;
  };

  void Begin(Scratch& arena);
  void RunStep(const BoundStep& bound, Scratch& scratch);
  void RunKernel(const BoundStep& bound, Scratch& scratch);

  const Plan& plan_;
  Scratch arena_;
  const char* bound_arena_ = nullptr;  // Where the slots point.
  std::vector<Tensor> tensors_;        // One for each slot.
  std::vector<Tensor*> operands_;
  std::vector<BoundStep> steps_;
  std::vector<int> unused_parameters_;
  std::vector<bool> moves_result_;
  Scratch scratch_;
};

// A plan with its idle workspaces. Thread-safe.
class Runner {
 public:
  explicit Runner(Plan plan) : plan_(std::move(plan)) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { delete parked_.load(); }

  const Plan& plan() const { return plan_; }
  std::unique_ptr<Workspace> Take();
  void Return(std::unique_ptr<Workspace> workspace);

 private:
  const Plan plan_;
  std::atomic<Workspace*> parked_ = nullptr;  // A lone caller takes no lock.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace runnel
