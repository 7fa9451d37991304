#pragma once

#include <memory>
#include <vector>

#include "graph/context.h"
#include "kernels/map.h"
#include "kernels/product.h"

namespace runnel {

// One turn of a recurrent network: a product of a few rows, and a chain that makes the next state
// from its gates. Each unit of the state needs only its own column of each gate, so threads can
// divide the units, keep their weights in their own caches, and meet once in each turn.
class Turn {
 public:
  static bool Matches(const Call& product, const Call& chain);

  // `position` gives a value's place among the inputs and then the outputs of "_Turns".
  Turn(const Call& product, const Call& chain, FunctionRef<int(Value*)> position);

  double nanoseconds() const;
  int64_t most_parts() const;
  int64_t gate_count() const { return rows_ * layout_.columns; }

  // One of `parts` equal parts of the units. Fetch() only asks the cache for operands.
  void Fetch(const Context& x, int part, int parts) const;
  void Run(const Context& x, int part, int parts, float* gates) const;

 private:
  std::pair<int64_t, int64_t> UnitsOf(int part, int parts) const;

  int64_t rows_, units_, state_rows_;
  PanelLayout<float> layout_;
  std::shared_ptr<const Tensor> packed_;
  Mapper mapper_;
  // Positions. Those of the epilogue are -1 if it lacks them, and the chain's for the gates.
  int left_, scale_, bias_, residual_;
  std::vector<int> arrays_;
  float low_, high_;
};

// The payload of "_Turns", whose outputs are those of all the chains.
struct Turns {
  std::vector<Turn> turns;
  std::vector<Shape> outputs;
};

}  // namespace runnel
