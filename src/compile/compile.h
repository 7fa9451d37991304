#pragma once

#include <span>
#include <vector>

#include "compile/assumptions.h"
#include "graph/graph.h"
#include "plan/plan.h"

namespace runnel {

// What a run feeds, fetches and merely runs.
struct Signature {
  std::vector<Port> feeds, fetches;
  std::vector<const Node*> targets;

  auto operator<=>(const Signature&) const = default;
};

// What a plan may take for granted of one feed.
struct FeedFact {
  DType dtype;
  Shape shape;
  Tensor value = {};  // If set, the plan is for this value alone.
};

struct Compiled {
  Plan plan;  // Its parameters are the feeds, and its results the fetches.
  std::vector<Assumption> assumptions;
};

Compiled Compile(const Graph& graph, Environment& environment, const Signature& signature,
                 std::span<const FeedFact> feeds);

// What can be told of a port's shape before anything is fed.
Shape InferShape(const Graph& graph, const Port& port);

}  // namespace runnel
