#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compile/assumptions.h"
#include "graph/graph.h"
#include "plan/parts.h"

namespace runnel {

struct Recipe;

// What a run feeds, fetches and merely runs.
struct Signature {
  std::vector<Port> feeds, fetches;
  std::vector<const Node*> targets;

  auto operator<=>(const Signature&) const = default;
};

// What is compiled: some of a graph's nodes, or of a function's.
struct Program {
  std::shared_ptr<const Graph> graph;  // It has the functions.
  std::shared_ptr<const NodeSet> nodes;
  Signature signature;
  std::optional<int> device = {};  // For nodes that name none; by default, the preferred one.
  // Nodes that an earlier part of the run has run. Whatever is needed of them is fed.
  std::vector<const Node*> done = {};
  // A fetch may be from a branch that is not taken. Each is then preceded by whether it is alive.
  bool allow_dead = false;
  // Empty, or the device in whose memory each fetch is wanted.
  std::vector<int> fetch_devices = {};
};

inline Program ProgramOf(const std::shared_ptr<const Graph>& graph, Signature signature) {
  return {graph, {graph, &graph->nodes()}, std::move(signature)};
}

// What a plan may take for granted of one feed.
struct FeedFact {
  DType dtype;  // kInvalid if it is dead.
  Shape shape;
  Tensor value = {};  // If set, the plan is for this value alone.
  bool on_gpu = false;
};

struct Compiled {
  Plan plan;  // Its parameters are the feeds, and its results the fetches.
  std::vector<Assumption> assumptions;
};

Compiled Compile(const Program& program, Environment& environment, std::span<const FeedFact> feeds);

// This task's parts of a step that another has compiled.
struct Share {
  Program program;
  Parts parts;
};
Share CompileShare(const Recipe& recipe, std::shared_ptr<const Graph> library,
                   Environment& environment);

}  // namespace runnel
