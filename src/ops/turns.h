#pragma once

#include <memory>
#include <vector>

#include "graph/context.h"
#include "ops/cell.h"

namespace runnel {

// One turn of a recurrent network: a cell, and where its operands are.
class Turn {
 public:
  // `position` gives a value's place among the inputs and then the outputs of "_Turns". The turn
  // shares the cell of the one `before`, if any, unless they differ.
  Turn(const Call& product, const Call& chain, FunctionRef<int(Value*)> position,
       const Turn* before);

  const Cell& cell() const { return *cell_; }

  // One of `parts` equal parts of the units. Fetch() only asks the cache for operands.
  void Fetch(const Context& x, int part, int parts) const;
  void Run(const Context& x, int part, int parts, float* gates) const;

 private:
  struct Array {
    int position;  // -1 for the gates.
    int64_t bytes;
  };

  std::shared_ptr<const Cell> cell_;
  int left_, scale_, bias_, residual_;  // Those of the epilogue are -1 if it lacks them.
  std::vector<Array> arrays_;
};

// The payload of "_Turns", whose outputs are those of all the chains.
struct Turns {
  std::vector<Turn> turns;
  std::vector<Shape> outputs;
};

}  // namespace runnel
