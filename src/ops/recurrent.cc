// Fused recurrent cells. What does not depend on the step before is left to large products.
#include "kernels/lstm.h"
#include "ops/family.h"
#include "ops/term_axes.h"

namespace runnel {
namespace {

// The inputs that BlockLSTM, its gradient and their kernels share. A cell lacks the first.
enum LstmInput : uint8_t { kSteps, kX, kCell, kOutput, kWeights, kPeepholes, kBias = 8, kStates };
constexpr int kStateCount = 7;

// The shape of each state: that of `x`, with units for its last axis.
Shape LstmShape(const Call& c, bool sequence) {
  const int shift = sequence ? 0 : -1;
  if (sequence) c.ShapeOfRank(kSteps, 0);
  const Shape x = c.ShapeOfRank(kX + shift, 3 + shift);
  const Shape weights = c.ShapeOfRank(kWeights + shift, 2);
  const int64_t width = Unify({weights[1]}, c.ShapeOfRank(kBias + shift, 1))[0];
  Shape state = {x.end()[-2], DivideDim(width, 4)};
  for (const int i : {kCell, kOutput}) state = Unify(state, c.ShapeOfRank(i + shift, 2));
  for (int i = kPeepholes; i < kBias; ++i) Unify({state[1]}, c.ShapeOfRank(i + shift, 1));
  Require(weights.CompatibleWith({AddDims(x.back(), state[1]), kUnknownDim}),
          "expected a row of weights for each of {} inputs and {} units, got the shape {}",
          x.back(), state[1], weights);
  return sequence ? state.Inserting(0, x[0]) : state;
}

template <bool kSequence>
void StatesShape(Call& c) {
  const Shape state = LstmShape(c, kSequence);
  for (Value* output : c.outputs) output->shape = state;
}

void LstmGradShape(Call& c) {
  const Shape state = LstmShape(c, true);
  for (int i = kStates; i < c.arity(); ++i) Unify(state, c.shape(i));
  for (int i = kX; i <= kBias; ++i) c.out(i - 1) = c.shape(i);
}

// V2 puts the forget gate before the candidate, and has no bias of its own for it.
Attrs KernelAttrs(const Call& c) {
  return c.attrs.With(
      {{"forget_first", c.op->name().ends_with("V2")}, {"use_peephole", c.Bool("use_peephole")}});
}

Value* WeightsOfInputs(Builder& b, const Call& c) {
  return b.Narrow(c.inputs[kWeights], 0, 0, c.shape(kX)[2]);
}

Lowered ExpandLstm(Builder& b, const Call& c) {
  Values inputs(c.inputs.begin(), c.inputs.begin() + kBias);
  inputs[kX] = b("AddV2", {b("_MatMul", {inputs[kX], WeightsOfInputs(b, c)}), c.inputs[kBias]});
  const float forget_bias = c.Is("BlockLSTM") ? c.Float("forget_bias") : 0;
  return b.Emit(
      "_Lstm", inputs,
      KernelAttrs(c).With({{"forget_bias", forget_bias}, {"cell_clip", c.Float("cell_clip")}}));
}

Lowered LowerLstmCell(Builder& b, const Call& c) {
  Values inputs = c.inputs;
  inputs[0] = ExpandDims({b, inputs[0]}, 0);
  inputs.insert(inputs.begin(), b.Constant(Tensor::Scalar(DType::kInt64, 1)));
  Values states = b.Emit("BlockLSTM", inputs, c.attrs);
  for (Value*& state : states) state = b("Squeeze", {state}, {{"squeeze_dims", Ints{0}}});
  return states;
}

// As in TensorFlow, only the gradients of the cells and the outputs count.
Values LstmGradient(Builder& b, const Call& c, const Values& g) {
  Values inputs = c.inputs;
  inputs.insert(inputs.end(), c.outputs.begin(), c.outputs.end());
  inputs.insert(inputs.end(), {g[1], g[6]});
  Values result =
      b.Emit(c.Is("BlockLSTM") ? "BlockLSTMGrad" : "BlockLSTMGradV2", inputs, KernelAttrs(c));
  result.insert(result.begin(), nullptr);
  return result;
}

Lowered ExpandLstmGrad(Builder& b, const Call& c) {
  const int64_t steps = c.shape(kX)[0];
  const int64_t units = c.shape(kCell)[1];
  const int64_t rows = steps * c.shape(kX)[1];
  const Values back = b.Emit("_LstmGradient", c.inputs, KernelAttrs(c));
  const Term gates(b, back[0]);
  const auto before = [&](int first, int all) {
    return b.Narrow(b.Concat({ExpandDims({b, c.inputs[first]}, 0), c.inputs[all]}, 0), 0, 0, steps);
  };
  const auto sum = [&](Value* x) { return b("Sum", {x, b.Vector({0, 1})}); };
  // The steps that were not taken may hold anything.
  const Term limit(b, c.inputs[kSteps]);
  const Term taken(b, b.Reshape(limit.Like(0)("Range", steps, 1)("Less", limit), {steps, 1, 1}));
  const Term seen =
      Where(taken, Term(b, b.Concat({c.inputs[kX], before(kOutput, kStates + 6)}, 2)), 0);
  Values result = {
      b("_MatMul", {gates, WeightsOfInputs(b, c)}, {{"transpose_b", true}}), back[1], back[2],
      b("_MatMul", {b.Reshape(seen, {rows, seen->shape[2]}), b.Reshape(gates, {rows, 4 * units})},
        {{"transpose_a", true}})};
  for (const int gate : {0, c.Is("BlockLSTMGrad") ? 2 : 1, 3}) {
    Value* cell = gate == 3 ? c.inputs[kStates + 1] : before(kCell, kStates + 1);
    result.push_back(c.Bool("use_peephole")
                         ? sum(b("Mul", {b.Narrow(gates, 2, gate * units, units), cell}))
                         : b.Constant(Tensor::Zeros(DType::kFloat, {units})));
  }
  result.push_back(sum(gates));
  return result;
}

// A kernel's layer, but for its arrays.
Lstm LayerOf(const Call& c) {
  const int64_t units = c.shape(kCell)[1];
  const bool forget_first = c.Bool("forget_first");
  return {.batch = c.shape(kCell)[0],
          .units = units,
          .candidate_at = (forget_first ? 2 : 1) * units,
          .forget_at = (forget_first ? 1 : 2) * units};
}

// Gives the layer its arrays, zeroes the steps of the first outputs that it will not take, and
// returns how many it will.
int64_t Bind(Lstm& lstm, const Context& x, bool peepholes, int outputs) {
  const int64_t steps = *x.in<int64_t>(kSteps);
  const int64_t most = x.in(kX).dim(0);
  Require(steps >= 0 && steps <= most, "seq_len_max is {}, but there are {} steps", steps, most);
  lstm.first_cell = x.in<float>(kCell);
  lstm.weights = x.in<float>(kWeights) + x.in(kWeights).count() - 4 * lstm.units * lstm.units;
  for (int i = 0; peepholes && i < 3; ++i) lstm.peepholes[i] = x.in<float>(kPeepholes + i);
  for (int i = 0; i < outputs; ++i)
    std::ranges::fill(x.out(i).flat<float>().subspan(steps * x.out(i).shape().Count(1, 3)), 0);
  return steps;
}

template <class Float>
LstmStates<Float> StatesFrom(const Context& x, int first) {
  const auto at = [&](int i) { return x.operand(first + i).data<Float>(); };
  return {at(0), at(1), at(2), at(3), at(4), at(5), at(6)};
}

Kernel PrepareLstm(const Call& c) {
  Lstm layer = LayerOf(c);
  layer.forget_bias = c.Float("forget_bias");
  layer.clip = c.Float("cell_clip");
  return [layer, peepholes = c.Bool("use_peephole")](Context& x) {
    Lstm lstm = layer;
    const int64_t steps = Bind(lstm, x, peepholes, kStateCount);
    lstm.Forward(steps, x.in<float>(kX), x.in<float>(kOutput),
                 StatesFrom<float>(x, x.call().arity()), x.scratch());
  };
}

Kernel PrepareLstmGradient(const Call& c) {
  return [layer = LayerOf(c), peepholes = c.Bool("use_peephole")](Context& x) {
    Lstm lstm = layer;
    const int64_t steps = Bind(lstm, x, peepholes, 1);
    lstm.Backward(steps, StatesFrom<const float>(x, kStates), x.in<float>(kStates + kStateCount),
                  x.in<float>(kStates + kStateCount + 1), x.out<float>(0), x.out<float>(1),
                  x.out<float>(2), x.scratch());
  };
}

void GruShape(Call& c) {
  const Shape x = c.ShapeOfRank(0, 2);
  const Shape state = Unify({x[0], c.ShapeOfRank(5, 1)[0]}, c.ShapeOfRank(1, 2));
  for (const int i : {0, 1}) {
    const int64_t width = MultiplyDims(state[1], 2 - i);
    Unify({AddDims(x[1], state[1]), width}, c.ShapeOfRank(2 + i, 2));
    Unify({width}, c.ShapeOfRank(4 + i, 1));
  }
  for (Value* output : c.outputs) output->shape = state;
}

Lowered ExpandGru(Builder& b, const Call& c) {
  const auto [x, before, gate_weights, weights, gate_bias, bias] = Terms<6>(b, c.inputs);
  const Term gates =
      Term(b, b.Concat({x, before}, 1))("MatMul", gate_weights)("BiasAdd", gate_bias)("Sigmoid");
  const int64_t units = before->shape[1];
  const Term reset(b, b.Narrow(gates, 1, 0, units));
  const Term update(b, b.Narrow(gates, 1, units, units));
  const Term candidate =
      Term(b, b.Concat({x, before * reset}, 1))("MatMul", weights)("BiasAdd", bias)("Tanh");
  return Values{reset, update, candidate, update * (before - candidate) + candidate};
}

constexpr uint32_t kTraits = kAnyRank | kWidensHalves;

constexpr Op kOps[] = {
    {.signature =
         "BlockLSTM(seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, "
         "b: T) -> (i: T, cs: T, f: T, o: T, ci: T, co: T, h: T) {forget_bias: float = 1, "
         "cell_clip: float = 3, use_peephole: bool = false, T: float32|float16}",
     .summary = "An LSTM over a sequence; its gates are ordered input, candidate, forget, output.",
     .shape = StatesShape<true>,
     .expand = ExpandLstm,
     .gradient = LstmGradient,
     .traits = kTraits},
    {.signature = "BlockLSTMV2(seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: "
                  "T, wco: T, b: T) -> (i: T, cs: T, f: T, o: T, ci: T, co: T, h: T) {cell_clip: "
                  "float = 0, use_peephole: bool = false, T: float32|float16}",
     .summary = "An LSTM over a sequence; its gates are ordered input, forget, candidate, output.",
     .shape = StatesShape<true>,
     .expand = ExpandLstm,
     .gradient = LstmGradient,
     .traits = kTraits},
    {.signature =
         "BlockLSTMGrad(seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, "
         "wco: T, b: T, i: T, cs: T, f: T, o: T, ci: T, co: T, h: T, cs_grad: T, h_grad: T) -> "
         "(x_grad: T, cs_prev_grad: T, h_prev_grad: T, w_grad: T, wci_grad: T, wcf_grad: T, "
         "wco_grad: T, b_grad: T) {use_peephole: bool, T: float32|float16}",
     .summary = "The gradients of BlockLSTM.",
     .shape = LstmGradShape,
     .expand = ExpandLstmGrad,
     .traits = kTraits},
    {.signature =
         "BlockLSTMGradV2(seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, "
         "wco: T, b: T, i: T, cs: T, f: T, o: T, ci: T, co: T, h: T, cs_grad: T, h_grad: T) -> "
         "(x_grad: T, cs_prev_grad: T, h_prev_grad: T, w_grad: T, wci_grad: T, wcf_grad: T, "
         "wco_grad: T, b_grad: T) {use_peephole: bool, T: float32|float16}",
     .summary = "The gradients of BlockLSTMV2.",
     .shape = LstmGradShape,
     .expand = ExpandLstmGrad,
     .traits = kTraits},
    {.signature = "LSTMBlockCell(x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T) "
                  "-> (i: T, cs: T, f: T, o: T, ci: T, co: T, h: T) {forget_bias: float = 1, "
                  "cell_clip: float = 3, use_peephole: bool = false, T: float32|float16}",
     .summary = "One step of BlockLSTM.",
     .shape = StatesShape<false>,
     .lower = LowerLstmCell,
     .traits = kTraits},
    {.signature = "GRUBlockCell(x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T) -> (r: T, u: T, "
                  "c: T, h: T) {T: float32}",
     .summary = "One step of a gated recurrent unit.",
     .shape = GruShape,
     .expand = ExpandGru,
     .traits = kAnyRank},
    {.signature = "_Lstm(inputs: Tin) -> (states: N*float32) {Tin: list(type) = [], N: int = 7, "
                  "forget_first: bool, use_peephole: bool, forget_bias: float, cell_clip: float}",
     .summary = "BlockLSTM, with `x` multiplied by its weights and the bias added already.",
     .shape =
         [](Call& c) {
           for (Value* output : c.outputs)
             output->shape = c.shape(kCell).Inserting(0, c.shape(kX)[0]);
         },
     .prepare = PrepareLstm},
    {.signature = "_LstmGradient(inputs: Tin) -> (gates: float32, cell: float32, output: float32) "
                  "{Tin: list(type) = [], forget_first: bool, use_peephole: bool}",
     .summary = "From BlockLSTMGrad's inputs, the gradients of the gates and of the first state.",
     .shape =
         [](Call& c) {
           c.out(0) = c.shape(kX).Slice(0, 2).Append(c.shape(kBias)[0]);
           c.out(1) = c.out(2) = c.shape(kCell);
         },
     .prepare = PrepareLstmGradient},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
