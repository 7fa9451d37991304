#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "compile/block_builder.h"
#include "graph/graph.h"

namespace runnel {

// What can be told of a graph's tensors before anything is fed. It hands each node, once and only
// when it is asked about, to the builder that compiles plans, so the same rules and lowerings
// apply. Thread-safe.
class ShapeInference {
 public:
  // What a resource handle refers to.
  struct Referent {
    DType dtype;
    Shape shape;
  };

  static ShapeInference& Of(const Graph& graph);
  explicit ShapeInference(const Graph& graph);
  ~ShapeInference();

  // Unknown after a node that cannot work; the run that needs it reports the fault.
  Shape ShapeOf(const Port& port);
  // Empty unless the value is small and follows from constants and shapes.
  Tensor ConstantOf(const Port& port);
  std::optional<Referent> ReferentOf(const Port& port);

  // Throws INVALID_ARGUMENT if the node cannot work on its inputs. For Graph::Add().
  void Check(const Node& node);

  // What the caller knows besides. Nodes that have been looked at keep what they had.
  void Refine(const Port& port, const Shape& shape);
  void SetReferent(const Port& port, const Referent& referent);

 private:
  class Evaluator;

  Evaluator& Current();

  const Graph& graph_;
  std::mutex mutex_;
  std::map<Port, Shape> refined_;
  std::map<Port, Referent> referents_;
  uint64_t revision_ = 0;  // Of the graph, when `evaluator_` was made.
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace runnel
