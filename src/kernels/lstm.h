// The steps of a long short-term memory that must be taken in order, forwards and backwards.
#pragma once

#include <array>
#include <cstdint>

#include "core/buffer.h"

namespace runnel {

// What a layer holds at every step, each [steps, batch, units].
template <class Float>
struct LstmStates {
  Float *input_gate, *cell, *forget_gate, *output_gate, *candidate, *squashed_cell, *output;
};

struct Lstm {
  // Runs the first `steps` steps. `projected` is [steps, batch, 4 * units]: what the inputs and the
  // biases add to the gates.
  void Forward(int64_t steps, const float* projected, const float* first_output,
               const LstmStates<float>& states, Scratch& scratch) const;

  // From the gradients of every step's cell and output to those of `projected`, of the first cell
  // and of the first output. Clipping is ignored, as in TensorFlow.
  void Backward(int64_t steps, const LstmStates<const float>& states, const float* of_cells,
                const float* of_outputs, float* of_projected, float* of_first_cell,
                float* of_first_output, Scratch& scratch) const;

  int64_t batch, units;
  // Where these two gates start in a row of four. The input gate is first, and the output gate
  // last.
  int64_t candidate_at, forget_at;
  float forget_bias = 0;
  float clip = 0;                         // Bounds the cell, if it is positive.
  const float* weights;                   // [units, 4 * units], for the last step's output.
  std::array<const float*, 3> peepholes;  // For the input, forget and output gates; or null.
  const float* first_cell;
};

}  // namespace runnel
