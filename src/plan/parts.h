// The plans of several devices, run side by side.
#pragma once

#include <memory>
#include <vector>

#include "plan/workspace.h"
#include "runnel/rendezvous.h"

namespace runnel {

class SharedPlan;
class TaskRendezvous;

// One device's plan. Its first parameter is the channel to the others.
struct Part {
  std::shared_ptr<Runner> runner;
  // For each other parameter and each result, its position among those of the whole.
  std::vector<size_t> inputs, results;
};
// The payload of "_Parts".
struct Parts {
  std::vector<Part> own;
  std::shared_ptr<const SharedPlan> shared = {};  // Null unless other tasks have parts.
  Job* job = nullptr;
};

// Runs this task's parts of a step that another has begun.
void RunParts(const Parts& parts, TaskRendezvous& step);

// The payload of "_SendPart" and "_ReceivePart".
struct Edge {
  Rendezvous::ParsedKey key;
  Shape shape;
};

}  // namespace runnel
