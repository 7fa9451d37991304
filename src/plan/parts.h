// The plans of several devices, run side by side.
#pragma once

#include <memory>
#include <vector>

#include "plan/workspace.h"
#include "runnel/rendezvous.h"

namespace runnel {

// One device's plan. Its first parameter is the channel to the others.
struct Part {
  std::shared_ptr<Runner> runner;
  // For each other parameter and each result, its position among those of the whole.
  std::vector<size_t> inputs, results;
};
// The payload of "_Parts".
using Parts = std::vector<Part>;

// The payload of "_SendPart" and "_ReceivePart".
struct Edge {
  Rendezvous::ParsedKey key;
  Shape shape;
};

}  // namespace runnel
