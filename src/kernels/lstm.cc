#include "kernels/lstm.h"

#include <algorithm>
#include <limits>

#include "core/shape.h"
#include "core/thread_pool.h"
#include "kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lstm.cc"
#include <hwy/foreach_target.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// sum + x * the peephole's weights, if there are any.
HWY_INLINE Vec<float> Peep(const Lstm& lstm, int gate, int64_t unit, Vec<float> x, Vec<float> sum) {
  const float* weights = lstm.peepholes[gate];
  return weights ? hn::MulAdd(LoadFirst(weights + unit, lstm.units - unit), x, sum) : sum;
}

// `row` counts the rows of all steps.
HWY_INLINE const float* CellBefore(const Lstm& lstm, const float* cells, int64_t row) {
  return row < lstm.batch ? lstm.first_cell + row * lstm.units
                          : cells + (row - lstm.batch) * lstm.units;
}

void AdvanceRow(const Lstm& lstm, const float* gates, const LstmStates<float>& s, int64_t row) {
  using V = Vec<float>;
  const V one = Splat<float>(1);
  const V bound = Splat<float>(lstm.clip > 0 ? lstm.clip : std::numeric_limits<float>::infinity());
  const float* cell_before = CellBefore(lstm, s.cell, row);
  for (int64_t u = 0; u < lstm.units; u += kLanes<float>) {
    const int64_t lanes = lstm.units - u;
    const auto load = [&](const float* from) RUNNEL_LAMBDA { return LoadFirst(from + u, lanes); };
    const auto store = [&](V x, float* to) RUNNEL_LAMBDA {
      StoreFirst(x, to + row * lstm.units + u, lanes);
      return x;
    };
    const auto open = [&](int gate, V cell, V sum, float* to) RUNNEL_LAMBDA {
      return store(TimesSigmoid<float>(one, Peep(lstm, gate, u, cell, sum)), to);
    };
    const V before = load(cell_before);
    const V input = open(0, before, load(gates), s.input_gate);
    const V forget = open(1, before, load(gates + lstm.forget_at) + Splat<float>(lstm.forget_bias),
                          s.forget_gate);
    const V candidate = store(Tanh<float>(load(gates + lstm.candidate_at)), s.candidate);
    const V cell = store(Bound(candidate * input + before * forget, hn::Neg(bound), bound), s.cell);
    const V output = open(2, cell, load(gates + 3 * lstm.units), s.output_gate);
    store(store(Tanh<float>(cell), s.squashed_cell) * output, s.output);
  }
}

// `of_cell` comes from the next step, and is replaced by what goes to the one before.
void RetreatRow(const Lstm& lstm, const LstmStates<const float>& s, int64_t row,
                const float* of_cells, const float* of_outputs, const float* of_output,
                float* of_cell, float* of_gates) {
  using V = Vec<float>;
  const V one = Splat<float>(1);
  const int64_t at = row * lstm.units;
  for (int64_t u = 0; u < lstm.units; u += kLanes<float>) {
    const int64_t lanes = lstm.units - u;
    const auto load = [&](const float* from) RUNNEL_LAMBDA { return LoadFirst(from + u, lanes); };
    const V input = load(s.input_gate + at);
    const V forget = load(s.forget_gate + at);
    const V output = load(s.output_gate + at);
    const V candidate = load(s.candidate + at);
    const V squashed = load(s.squashed_cell + at);
    const V outward = (load(of_outputs + at) + load(of_output)) * output;
    const V for_output = outward * (one - output) * squashed;
    const V cell =
        Peep(lstm, 2, u, for_output,
             outward * (one - squashed * squashed) + load(of_cells + at) + load(of_cell));
    const V for_input = cell * candidate * input * (one - input);
    const V for_forget = cell * load(CellBefore(lstm, s.cell, row)) * forget * (one - forget);
    StoreFirst(for_input, of_gates + u, lanes);
    StoreFirst(for_forget, of_gates + lstm.forget_at + u, lanes);
    StoreFirst(cell * input * (one - candidate * candidate), of_gates + lstm.candidate_at + u,
               lanes);
    StoreFirst(for_output, of_gates + 3 * lstm.units + u, lanes);
    StoreFirst(Peep(lstm, 0, u, for_input, Peep(lstm, 1, u, for_forget, cell * forget)),
               of_cell + u, lanes);
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {
namespace {

// Rows do not depend on each other, so a thread takes its own through all the steps. A batch too
// small to divide leaves the threads to each product.
void ForRows(const Lstm& lstm, int64_t steps, RangeBody body) {
  constexpr int64_t kRowsTogether = 6;
  const double each = ProductNanoseconds<float>(lstm.batch, lstm.units, 4 * lstm.units) +
                      static_cast<double>(lstm.batch * lstm.units);
  const int64_t parts = std::max<int64_t>(1, lstm.batch / kRowsTogether);
  ParallelFor(
      parts, each * static_cast<double>(steps),
      [&](int64_t begin, int64_t end) {
        body(lstm.batch * begin / parts, lstm.batch * end / parts);
      },
      parts);
}

}  // namespace

void Lstm::Forward(int64_t steps, const float* projected, const float* first_output,
                   const LstmStates<float>& states, Scratch& scratch) const {
  const int64_t width = 4 * units;
  const PanelLayout<float> layout(units, width);
  const bool in_place = steps == 1 && layout.CanReadInPlace();
  float* packed = scratch.Get<float>(layout.size() + batch * width);
  float* gates = packed + layout.size();
  if (!in_place) layout.Pack(weights, width, 1, packed);
  const auto advance = RUNNEL_DISPATCH(AdvanceRow);
  ForRows(*this, steps, [&](int64_t top, int64_t bottom) {
    for (int64_t t = 0; t < steps; ++t) {
      const float* before = t == 0 ? first_output : states.output + (t - 1) * batch * units;
      Multiply<float>({.rows = bottom - top,
                       .columns = width,
                       .left = {before + top * units, units, units},
                       .right = in_place ? layout.InPlace(weights, width) : layout.Of(packed),
                       .out = gates + top * width,
                       .out_stride = width,
                       .epilogue = {.residual = projected + (t * batch + top) * width}});
      for (int64_t i = top; i < bottom; ++i)
        advance(*this, gates + i * width, states, t * batch + i);
    }
  });
}

void Lstm::Backward(int64_t steps, const LstmStates<const float>& states, const float* of_cells,
                    const float* of_outputs, float* of_projected, float* of_first_cell,
                    float* of_first_output, Scratch& scratch) const {
  const int64_t width = 4 * units;
  const PanelLayout<float> layout(width, units);
  float* packed = scratch.Get<float>(layout.size());
  layout.Pack(weights, 1, width, packed);
  std::fill_n(of_first_cell, batch * units, 0.0F);
  std::fill_n(of_first_output, batch * units, 0.0F);
  const auto retreat = RUNNEL_DISPATCH(RetreatRow);
  ForRows(*this, steps, [&](int64_t top, int64_t bottom) {
    for (int64_t t = steps - 1; t >= 0; --t) {
      float* of_gates = of_projected + t * batch * width;
      for (int64_t i = top; i < bottom; ++i) {
        retreat(*this, states, t * batch + i, of_cells, of_outputs, of_first_output + i * units,
                of_first_cell + i * units, of_gates + i * width);
      }
      Multiply<float>({.rows = bottom - top,
                       .columns = units,
                       .left = {of_gates + top * width, width, width},
                       .right = layout.Of(packed),
                       .out = of_first_output + top * units,
                       .out_stride = units});
    }
  });
}

}  // namespace runnel
#endif
