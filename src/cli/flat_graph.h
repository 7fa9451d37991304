#pragma once

#include <deque>
#include <map>
#include <vector>

#include "cli/input/endpoint.h"
#include "graph/function_library.h"
#include "graph/graph.h"

namespace runnel::cli {

// The nodes that some outputs need, with calls inlined and identities left out.
class FlatGraph {
 public:
  struct Item {
    const Node* node;
    Shape shape;  // Of the first output that is used.
    std::vector<int> inputs = {};
    const Endpoint* endpoint = nullptr;  // If it is an input.
    bool varies = false;                 // With the inputs.
  };

  FlatGraph(const Graph& graph, const Endpoints& inputs, const Endpoints& outputs);

  const std::deque<Item>& items() const { return items_; }
  const std::vector<int>& results() const { return results_; }

 private:
  // The graph, or one call of a function.
  struct Frame {
    Frame* caller = nullptr;
    const Node* call = nullptr;
    const Function* function = nullptr;
    int depth = 0;
    std::map<const Node*, Frame*> callees = {};
    std::map<const Node*, int> items = {};
  };

  // Null if the node is not a call to inline.
  Frame* Callee(Frame* frame, const Node& node);
  int ItemOf(Frame* frame, Port port);

  const Graph& graph_;
  std::map<Port, const Endpoint*> fed_;
  std::deque<Frame> frames_ = std::deque<Frame>(1);
  std::deque<Item> items_;  // Nearest to the outputs first.
  std::vector<Frame*> frame_of_;
  std::vector<int> results_;
};

}  // namespace runnel::cli
