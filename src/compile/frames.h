#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/node_set.h"
#include "runnel/function_ref.h"

namespace runnel {

struct Frame;

// A node, or a whole loop.
struct Item {
  const Node* node = nullptr;
  std::shared_ptr<const Frame> loop;
};

// A loop of Enter, Merge, Switch, NextIteration and Exit nodes, recovered as a condition and a
// body.
struct Frame {
  struct Carried {
    const Node* merge;
    Port initial, next;
    std::vector<const Node*> exits;
  };

  std::vector<const Node*> enters;
  std::vector<Carried> carried;
  const Node* loop_cond = nullptr;
  // Both start from the Merge nodes. The body repeats whatever it needs of the condition.
  std::vector<Item> condition, body;
};

// Whether a node need not run for those that only wait for it: it is a placeholder that is fed, or
// its Port::kControl is fed because it has run.
bool IsSettled(const Node& node, FunctionRef<bool(const Port&)> is_fed);

// The nodes that `roots` need, in an order in which they can run. The search stops at ports that
// are fed.
std::vector<Item> OrderNodes(std::span<const Node* const> roots,
                             FunctionRef<bool(const Port&)> is_fed);

}  // namespace runnel
