#pragma once

#include <memory>
#include <vector>

#include "graph/call.h"
#include "kernels/map.h"
#include "kernels/product.h"

namespace runnel {

// What the turns of a recurrent network have in common: a product of a few rows, and a chain that
// makes the next state from its gates. Each unit of the state needs only its own column of each
// gate, so threads can divide the units, keep their weights in their own caches, and meet once in
// each turn.
class Cell {
 public:
  // Whether threads can divide it, or it is too small for them anyway.
  static bool Matches(const Call& product, const Call& chain);

  Cell(const Call& product, const Call& chain);

  // Whether it also serves these calls.
  bool Serves(const Call& product, const Call& chain) const {
    return Form(product, chain) == form_;
  }

  double nanoseconds() const;
  int64_t most_parts() const { return most_parts_; }
  int64_t gate_count() const { return rows_ * layout_.columns; }

  // One of `parts` equal parts of the units. Fetch() only asks the cache for them. `arrays` are the
  // chain's, where the first element of each is; the clamp of `epilogue` is the cell's own.
  void Fetch(const float* residual, int part, int parts) const;
  void Run(const float* state, const Epilogue<float>& epilogue, float* gates, void* const* arrays,
           int part, int parts) const;

 private:
  // All that a cell is made from.
  struct Form {
    Form(const Call& product, const Call& chain);
    bool operator==(const Form&) const = default;

    const void* weights;
    Shape weights_shape, gates, state;
    float low, high;
    MapProgram program;
    std::vector<StridedView> views;
  };

  std::pair<int64_t, int64_t> UnitsOf(int part, int parts) const;

  Form form_;
  int64_t rows_, units_, state_rows_, most_parts_;
  PanelLayout<float> layout_;
  std::shared_ptr<const Tensor> packed_;
  Mapper mapper_;
};

}  // namespace runnel
