#include "gpu/forms.h"

#include <algorithm>
#include <numeric>

#include "ops/chain_update.h"
#include "ops/family.h"
#include "ops/fused_epilogue.h"
#include "ops/gather.h"
#include "ops/sliding.h"

namespace runnel::gpu {
namespace {

// Element-wise work.

bool CanCompute(const MapChain& chain) {
  const Backend& backend = GetBackend();
  return std::ranges::all_of(chain.members, [&](const MapChain::Member& member) {
    return backend.HasFormula(member.op, member.operand) &&
           (member.op != "Cast" || backend.HasFormula(member.op, member.result));
  });
}

// Appends the chain to the operation's formula. `values` has the number there of each of its
// inputs.
void AppendChain(Operation& operation, const MapChain& chain, std::vector<int> values) {
  for (size_t i = 0; i < chain.members.size(); ++i) {
    std::array<int, 3> operands = chain.program.instructions[i].operands;
    for (int& operand : operands) operand = operand < 0 ? -1 : values[operand];
    values.push_back(
        operation.Append({std::string(chain.members[i].op), chain.members[i].result, operands}));
  }
  operation.formula.outputs.clear();
  for (const int output : chain.program.outputs)
    operation.formula.outputs.push_back(values[output]);
}

// Adds an input that is broadcast to the outputs' dims, and returns its number.
int AddBroadcast(Operation& operation, Operand operand) {
  const Shape given(operand.view.dims), out(operation.outputs[0].view.dims);
  Require(Broadcast(out, given) == out, "cannot broadcast {} to {}", given, out);
  operand.view = operand.view.BroadcastTo(out);
  operation.inputs.push_back(std::move(operand));
  return static_cast<int>(operation.inputs.size()) - 1;
}

Operand ChainInput(Translator& t, const MapChain& chain, size_t i, const Value* value) {
  const std::optional<StridedView>& view = chain.views[i];
  return view ? t.Read(value, *view) : t.Read(value);
}

constexpr const char* kDivisionFault = "integer division by zero";

void WriteChain(Translator& t, const MapChain& chain, const Values& inputs, const Values& outputs) {
  Operation operation = {Kind::kMap};
  for (const Value* output : outputs) operation.outputs.push_back(t.Define(output));
  std::vector<int> values;
  for (size_t i = 0; i < inputs.size(); ++i)
    values.push_back(AddBroadcast(operation, ChainInput(t, chain, i, inputs[i])));
  AppendChain(operation, chain, std::move(values));
  t.Add(std::move(operation), kDivisionFault);
}

// Variables.

void WriteAssignment(Translator& t, const Call& c) {
  t.Overwrite(
      {Kind::kMap, {t.Read(c.inputs[1])}, {t.VariableOf(c.inputs[0], c.dtype(1), c.shape(1))}});
}

void WriteUpdate(Translator& t, const Call& c) {
  const Operand variable = t.VariableOf(c.inputs[1], c.dtype(0), c.shape(0));
  Operation operation = {Kind::kMap, {variable, t.Read(c.inputs[0])}, {variable}};
  operation.Then(c.String("op"), 1);
  t.Overwrite(std::move(operation));
}

void WriteChainUpdate(Translator& t, const Call& c) {
  const auto& [chain, is_variable, dtype, shape] = c.Payload<ChainUpdate>();
  const Operand variable = t.VariableOf(c.inputs[0], dtype, shape);
  Operation operation = {Kind::kMap, {}, {variable}};
  std::vector<int> values;
  for (size_t i = 0, next = 1; i < is_variable.size(); ++i) {
    values.push_back(AddBroadcast(
        operation, is_variable[i] ? variable : ChainInput(t, chain, i, c.inputs[next++])));
  }
  AppendChain(operation, chain, std::move(values));
  t.Overwrite(std::move(operation));
}

// Products and windows.

bool TakesEpilogue(const Call& c) {
  const FusedEpilogue& fused = FusedEpilogue::Of(c);
  return IsFloating(c.dtype(0)) && (!fused.chain || CanCompute(*fused.chain));
}

void AddWithEpilogue(Translator& t, const Call& c, Operation operation) {
  const FusedEpilogue& fused = FusedEpilogue::Of(c);
  std::vector<std::pair<const char*, int>> terms;
  if (fused.scale >= 0)
    terms.emplace_back("Mul", AddBroadcast(operation, t.Read(c.inputs[fused.scale])));
  if (fused.bias >= 0)
    terms.emplace_back("AddV2", AddBroadcast(operation, t.Read(c.inputs[fused.bias])));
  if (fused.residual >= 0) {
    const Operand residual = t.Read(c.inputs[fused.residual], StridedView::Dense(c.out()));
    terms.emplace_back("AddV2", AddBroadcast(operation, residual));
  }
  std::vector<int> values(fused.chain ? fused.chain->views.size() : 0);
  for (int i = 0, next = fused.first_chain_input; i < std::ssize(values); ++i) {
    if (fused.chain && i != fused.chain_result)
      values[i] = AddBroadcast(operation, ChainInput(t, *fused.chain, i, c.inputs[next++]));
  }
  for (const auto& [op, input] : terms) operation.Then(op, input);
  if (fused.low != FusedEpilogue().low) operation.Then("Maximum", operation.Number(fused.low));
  if (fused.high != FusedEpilogue().high) operation.Then("Minimum", operation.Number(fused.high));
  if (fused.chain) {
    values[fused.chain_result] = operation.formula.outputs[0];
    AppendChain(operation, *fused.chain, std::move(values));
  }
  t.Add(std::move(operation), kDivisionFault);
}

// An input's matrices, with one for each of the output's.
Operand Matrices(Translator& t, const Call& c, int input, bool transposed) {
  Operand operand = t.Read(c.inputs[input]);
  StridedView& view = operand.view;
  if (transposed) {
    std::swap(view.dims.end()[-2], view.dims.back());
    std::swap(view.strides.end()[-2], view.strides.back());
  }
  view = view.BroadcastTo(
      c.out().Slice(0, c.out().rank() - 2).Append(view.dims.end()[-2]).Append(view.dims.back()));
  return operand;
}

void WriteMatMul(Translator& t, const Call& c) {
  AddWithEpilogue(
      t, c,
      {Kind::kMatMul,
       {Matrices(t, c, 0, c.Bool("transpose_a")), Matrices(t, c, 1, c.Bool("transpose_b"))},
       {t.Define(c.outputs[0])}});
}

// An operation on the first `inputs` inputs, all dense.
Operation Plain(Translator& t, const Call& c, Kind kind, int inputs) {
  Operation operation = {kind};
  for (int i = 0; i < inputs; ++i) operation.inputs.push_back(t.ReadDense(c.inputs[i]));
  for (const Value* output : c.outputs) operation.outputs.push_back(t.Define(output));
  return operation;
}

template <Kind kKind>
void WritePlain(Translator& t, const Call& c) {
  t.Add(Plain(t, c, kKind, c.arity()));
}

void WriteConv(Translator& t, const Call& c) {
  Operation operation = Plain(t, c, Kind::kConv, 2);
  operation.window = Sliding::OfCore(c).Over(c.shape(0), c.shape(1).sizes());
  AddWithEpilogue(t, c, std::move(operation));
}

template <Kind kKind>
void WriteWindowed(Translator& t, const Call& c) {
  Operation operation = Plain(t, c, kKind, c.arity());
  const Shape& image = kKind == Kind::kAvgPoolGradient ? c.out() : c.shape(0);
  operation.window = Sliding::OfCore(c).Over(image, c.IntList("size"));
  t.Add(std::move(operation));
}

// Reductions.

template <Kind kKind>
void WriteReduction(Translator& t, const Call& c) {
  Ints order(c.shape(0).rank());
  std::iota(order.begin(), order.end(), 0);
  Ints axes = c.constant(1)->ToInts();
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, c.shape(0).rank());
  std::ranges::stable_partition(order,
                                [&](int64_t axis) { return std::ranges::count(axes, axis) == 0; });
  Operand input = t.Read(c.inputs[0]);
  input.view = input.view.Permuted(order);
  Operation operation = {.kind = kKind,
                         .inputs = {input},
                         .outputs = {t.Define(c.outputs[0])},
                         .reduced_axes = static_cast<int>(axes.size())};
  if (const int64_t length = c.shape(0).count() / c.out().count(); c.Is("Mean"))
    operation.Then("RealDiv", operation.Number(static_cast<double>(length)));
  t.Add(std::move(operation));
}

void WriteLayerNorm(Translator& t, const Call& c) {
  Operation operation = Plain(t, c, Kind::kNormalize, 1);
  operation.inputs.push_back(t.Read(c.inputs[3]));
  const int gain = AddBroadcast(operation, t.Read(c.inputs[1]));
  const int bias = AddBroadcast(operation, t.Read(c.inputs[2]));
  operation.Then("Mul", gain);
  operation.Then("AddV2", bias);
  t.Add(std::move(operation));
}

// Moving elements.

void WriteConcat(Translator& t, const Call& c) {
  const int axis = NormalizeAxis(c.constant(c.arity() - 1)->ToInt(), c.out().rank());
  const Operand whole = t.Define(c.outputs[0]);
  int64_t start = 0;
  for (int i = 0; i < c.arity() - 1; ++i) {
    Operand part = whole;
    part.view.Narrow(axis, start, c.shape(i)[axis]);
    start += c.shape(i)[axis];
    t.Add({Kind::kMap, {t.Read(c.inputs[i])}, {part}});
  }
}

void WritePad(Translator& t, const Call& c) {
  Operand middle = t.Define(c.outputs[0]);
  for (const StridedView& border : CutBorders(middle.view, c.constant(1)->ToInts())) {
    Operation fill = {Kind::kMap, {}, {{middle.array, middle.dtype, border}}};
    AddBroadcast(fill, t.Read(c.inputs[2]));
    t.Add(std::move(fill));
  }
  t.Add({Kind::kMap, {t.Read(c.inputs[0])}, {middle}});
}

std::string IndexFault(int64_t size) {
  return fmt::format("the index {{}} is outside [0, {})", size);
}

void WriteGather(Translator& t, const Call& c) {
  const Shape& shape = c.shape(0);
  const auto [batch, axis] = AxesOfGather(c, c.constant(2)->ToInt());
  const AxisSplit split = SplitAround(shape, axis);
  const int64_t batches = shape.Count(0, batch);
  t.Add({Kind::kGather,
         {t.ReadDense(c.inputs[0], {batches, split.outer / batches, split.length, split.inner}),
          t.ReadDense(c.inputs[1], {batches, c.shape(1).count() / batches})},
         {t.Define(c.outputs[0])}},
        IndexFault(split.length));
}

void WriteSegmentSum(Translator& t, const Call& c) {
  const int64_t count = c.shape(1).count(), length = c.out()[0], inner = c.out().count() / length;
  t.Add({Kind::kSegmentSum,
         {t.ReadDense(c.inputs[0], {count, inner}), t.ReadDense(c.inputs[1], {count})},
         {t.Define(c.outputs[0], {length, inner})}},
        IndexFault(length));
}

void WriteOneHot(Translator& t, const Call& c) {
  const AxisSplit split = SplitAround(c.out(), NormalizeAxis(c.Int("axis"), c.out().rank()));
  const Tensor classes(DType::kInt64, {split.length, 1});
  std::iota(classes.data<int64_t>(), classes.data<int64_t>() + split.length, 0);
  Operation operation = {
      Kind::kMap, {}, {t.Define(c.outputs[0], {split.outer, split.length, split.inner})}};
  AddBroadcast(operation, t.ReadDense(c.inputs[0], {split.outer, 1, split.inner}));
  for (const Operand& operand : {t.Constant(classes), t.Read(c.inputs[2]), t.Read(c.inputs[3])})
    AddBroadcast(operation, operand);
  const int index = operation.Append({"Cast", DType::kInt64, {0, -1, -1}});
  const int hot = operation.Append({"_Equal", DType::kBool, {index, 1, -1}});
  operation.formula.outputs = {operation.Append({"SelectV2", c.out_dtype(), {hot, 2, 3}})};
  t.Add(std::move(operation));
}

// Linear algebra.

void AddOfMatrices(Translator& t, const Call& c, Kind kind, std::string fault) {
  const auto batch = [&](const Ints& dims) {
    const int64_t rows = dims.end()[-2], columns = dims.back();
    return Shape({Shape(dims).count() / (rows * columns), rows, columns});
  };
  Operation operation = {kind};
  for (int i = 0; i < c.arity(); ++i) {
    Operand& operand = operation.inputs.emplace_back(
        t.Dense(Matrices(t, c, i, i == 0 && c.Is("_Solve") && c.Bool("adjoint"))));
    const int64_t offset = operand.view.offset;
    (operand.view = StridedView::Dense(batch(operand.view.dims))).offset = offset;
  }
  operation.outputs = {t.Define(c.outputs[0], batch(c.out().ToInts()))};
  if (kind == Kind::kLu) operation.outputs.push_back(t.Define(c.outputs[1]));
  t.Add(std::move(operation), std::move(fault));
}

void WriteSolve(Translator& t, const Call& c) {
  const Kind triangular =
      c.Bool("lower") != c.Bool("adjoint") ? Kind::kSolveLower : Kind::kSolveUpper;
  AddOfMatrices(t, c, c.Bool("triangular") ? triangular : Kind::kSolve,
                "Input matrix is not invertible.");
}

bool Always(const Call& /*c*/) { return true; }
bool OfFloats(const Call& c) { return IsFloating(c.dtype(0)); }
bool OfReals(const Call& c) { return GetBackend().HasFormula("Less", c.dtype(0)); }

// A narrower index may not hold the position.
bool FindsPosition(const Call& c) { return OfReals(c) && ElementSize(c.out_dtype()) >= 4; }

struct Form {
  std::string_view op;
  bool (*applies)(const Call&);
  void (*write)(Translator&, const Call&);
};

constexpr Form kForms[] = {
    {"_Map", [](const Call& c) { return CanCompute(c.Payload<MapChain>()); },
     [](Translator& t, const Call& c) {
       WriteChain(t, c.Payload<MapChain>(), c.inputs, c.outputs);
     }},
    {"_View", Always,
     [](Translator& t, const Call& c) {
       t.Alias(c.outputs[0], t.Read(c.inputs[0], c.Payload<StridedView>()));
     }},
    {"_ToGpu", Always,
     [](Translator& t, const Call& c) { t.Alias(c.outputs[0], t.Read(c.inputs[0])); }},

    {"_Read", Always,
     [](Translator& t, const Call& c) {
       t.Alias(c.outputs[0], t.VariableOf(c.inputs[0], c.out_dtype(), c.out()));
     }},
    {"AssignVariableOp", Always, WriteAssignment},
    {"_Update", [](const Call& c) { return GetBackend().HasFormula(c.String("op"), c.dtype(0)); },
     WriteUpdate},
    {"_UpdateByChain",
     [](const Call& c) {
       const MapChain& chain = c.Payload<ChainUpdate>().chain;
       // A Fault would leave the variable half written.
       return CanCompute(chain) && std::ranges::none_of(chain.members, [](const auto& member) {
                return member.op.ends_with("Div") && !IsFloating(member.operand);
              });
     },
     WriteChainUpdate},

    {"_MatMul", TakesEpilogue, WriteMatMul},
    {"_Conv", TakesEpilogue, WriteConv},
    {"_FilterGradient", OfFloats, WriteWindowed<Kind::kFilterGradient>},
    {"_MaxPool", OfFloats, WriteWindowed<Kind::kMaxPool>},
    {"_AvgPool", OfFloats, WriteWindowed<Kind::kAvgPool>},
    {"_MaxPoolGradient", OfFloats, WriteWindowed<Kind::kMaxPoolGradient>},
    {"_AvgPoolGradient", OfFloats, WriteWindowed<Kind::kAvgPoolGradient>},

    {"Sum", OfReals, WriteReduction<Kind::kSum>},
    {"Mean", OfFloats, WriteReduction<Kind::kSum>},
    {"Prod", OfReals, WriteReduction<Kind::kProduct>},
    {"Max", OfReals, WriteReduction<Kind::kMax>},
    {"Min", OfReals, WriteReduction<Kind::kMin>},
    {"ArgMax", FindsPosition, WriteReduction<Kind::kArgMax>},
    {"ArgMin", FindsPosition, WriteReduction<Kind::kArgMin>},
    {"Softmax", OfFloats, WritePlain<Kind::kSoftmax>},
    {"LogSoftmax", OfFloats, WritePlain<Kind::kLogSoftmax>},
    {"_LayerNorm", OfFloats, WriteLayerNorm},

    {"ConcatV2", Always, WriteConcat},
    {"PadV2", Always, WritePad},
    {"GatherV2", Always, WriteGather},
    {"UnsortedSegmentSum", OfFloats, WriteSegmentSum},
    {"OneHot", Always, WriteOneHot},

    {"_Invert", OfFloats,
     [](Translator& t, const Call& c) {
       AddOfMatrices(t, c, Kind::kInvert, "Input is not invertible.");
     }},
    {"_InvertSymmetric", OfFloats,
     [](Translator& t, const Call& c) {
       AddOfMatrices(t, c, Kind::kInvertPositive, "Input is not positive definite.");
     }},
    {"_Cholesky", [](const Call& c) { return OfFloats(c) && !c.Bool("strict"); },
     [](Translator& t, const Call& c) { AddOfMatrices(t, c, Kind::kCholesky, ""); }},
    {"Lu", OfFloats,
     [](Translator& t, const Call& c) {
       AddOfMatrices(t, c, Kind::kLu, "Input is not invertible.");
     }},
    {"_Solve", OfFloats, WriteSolve},
};

// An element-wise call that no pass has put in a chain.
constexpr Form kLoneMap = {"",
                           [](const Call& c) {
                             Values inputs;
                             return HasLoop(c) &&
                                    CanCompute(MapChain(std::array{&c}, c.outputs, false, inputs));
                           },
                           [](Translator& t, const Call& c) {
                             Values inputs;
                             const MapChain chain(std::array{&c}, c.outputs, false, inputs);
                             WriteChain(t, chain, inputs, c.outputs);
                           }};

const Form* FormOf(const Call& call) {
  if (call.op->map) return &kLoneMap;
  const Form* form = std::ranges::find(kForms, call.op->name(), &Form::op);
  return form == std::end(kForms) ? nullptr : form;
}

bool Fits(const Value* value) {
  if (value->dtype != DType::kResource) return IsPlain(value->dtype) && value->shape.count() > 0;
  return value->constant && value->constant.count() == 1 &&
         dynamic_cast<Variable*>(value->constant.item<Handle>().get()) != nullptr;
}

}  // namespace

bool HasForm(const Call& call) {
  const Form* form = FormOf(call);
  const auto is_handle = [](const Value* value) { return value->dtype == DType::kResource; };
  return form && call.IsStatic() && std::ranges::all_of(call.inputs, Fits) &&
         std::ranges::all_of(call.outputs, Fits) &&
         std::ranges::count_if(call.inputs, is_handle) == (call.op->Has(kStateful) ? 1 : 0) &&
         form->applies(call);
}

void WriteForm(Translator& translator, const Call& call) { FormOf(call)->write(translator, call); }

}  // namespace runnel::gpu
