// Optimizers' steps. A dense one is element-wise ops and assignments, each of which the pass
// fuse_updates does in the variable's memory. A sparse one applies the same rule to row after row.
#include <array>

#include "kernels/convert.h"
#include "ops/family.h"
#include "ops/update_rules.h"

namespace runnel {
namespace {

// A tensor, with the arithmetic that the rules use.
struct Term {
  Term Emit(std::string_view op) const { return {b, (*b)(op, {value})}; }
  Term Emit(std::string_view op, const Term& y) const { return {b, (*b)(op, {value, y.value})}; }
  Term Number(int number) const { return {b, b->Scalar(value, number)}; }

  friend Term operator+(const Term& x, const Term& y) { return x.Emit("AddV2", y); }
  friend Term operator-(const Term& x, const Term& y) { return x.Emit("Sub", y); }
  friend Term operator-(int x, const Term& y) { return y.Number(x) - y; }
  friend Term operator-(const Term& x) { return x.Emit("Neg"); }
  friend Term operator*(const Term& x, const Term& y) { return x.Emit("Mul", y); }
  friend Term operator/(const Term& x, const Term& y) { return x.Emit("RealDiv", y); }
  friend Term operator>(const Term& x, const Term& y) { return x.Emit("Greater", y); }
  friend Term sqrt(const Term& x) { return x.Emit("Sqrt"); }
  friend Term abs(const Term& x) { return x.Emit("Abs"); }
  friend Term Larger(const Term& x, const Term& y) { return x.Emit("Maximum", y); }
  friend Term Power(const Term& x, const Term& y) {
    return y.value->AsNumber() == 0.5 ? sqrt(x) : x.Emit("Pow", y);
  }
  friend Term Where(const Term& condition, const Term& x, const Term& y) {
    return {x.b, (*x.b)("SelectV2", {condition.value, x.value, y.value})};
  }

  Builder* b = nullptr;
  Value* value = nullptr;
};

// A variable's value. It is read again after a write, so that the write is its operands' only use.
struct Slot : Term {
  void Read(DType dtype) { value = (*b)("ReadVariableOp", {handle}, {{"dtype", dtype}}); }
  Slot& Write(std::string_view op, const Term& x) {
    b->Emit(op, {handle, x.value});
    Read(value->dtype);
    return *this;
  }
  Slot& operator=(const Term& x) { return Write("AssignVariableOp", x); }
  Slot& operator-=(const Term& x) { return Write("AssignSubVariableOp", x); }

  Value* handle = nullptr;
};

// Calls the rule with variable(i) and then other(i) for its inputs.
template <class Rule>
void Invoke(bool option, const auto& variable, const auto& other) {
  [&]<size_t... kVariable, size_t... kOther>(std::index_sequence<kVariable...>,
                                             std::index_sequence<kOther...>) {
    Rule::Apply(option, variable(kVariable)..., other(Rule::kVariables + kOther)...);
  }(std::make_index_sequence<Rule::kVariables>(),
    std::make_index_sequence<Rule::kInputs - Rule::kVariables>());
}

void CheckFtrl(Builder& b, const Values& inputs, bool scaled) {
  Value* zero = b.Scalar(inputs[4], 0);
  const auto check = [&](const char* comparison, int input, const char* message) {
    b.Emit("Assert", {b(comparison, {inputs[input], zero}), b.Constant(Tensor::String(message))});
  };
  check(scaled ? "GreaterEqual" : "Greater", 4, "lr must be positive");
  check("GreaterEqual", 5, "l1 must not be negative");
  check("GreaterEqual", 6, "l2 must not be negative");
  check("LessEqual", 7, "lr_power must not be positive");
}

// Makes sure that the scalars among `inputs` are such. Returns the rule's option.
template <class Rule>
bool CheckScalars(Builder& b, const Call& c, Values& inputs) {
  for (int i = Rule::kVariables; i < Rule::kInputs; ++i) {
    if (i != Rule::kGradient) inputs[i] = b("EnsureShape", {inputs[i]}, {{"shape", Shape()}});
  }
  const bool option = !Rule::kOption.empty() && c.Bool(Rule::kOption);
  if (std::is_same_v<Rule, rules::Ftrl>) CheckFtrl(b, inputs, option);
  return option;
}

template <class Rule>
Lowered Dense(Builder& b, const Call& c) {
  Values inputs = c.inputs;
  const bool option = CheckScalars<Rule>(b, c, inputs);
  Value*& gradient = inputs[Rule::kGradient];
  std::array<Slot, Rule::kVariables> slots;
  for (int i = 0; i < Rule::kVariables; ++i) {
    slots[i].b = &b;
    slots[i].handle = inputs[i];
    slots[i].Read(gradient->dtype);
    gradient = b("_ShapedLike", {gradient, slots[i].value});
  }
  Invoke<Rule>(
      option, [&](size_t i) -> Slot& { return slots[i]; },
      [&](size_t i) { return Term{&b, inputs[i]}; });
  return Values(c.outputs.size(), c.inputs[0]);
}

// Updates `count` elements. `arrays` has those of each variable, then the rule's other inputs.
using RowUpdate = void (*)(bool option, void* const* arrays, int64_t count);

template <class Rule, class T>
void UpdateRow(bool option, void* const* arrays, int64_t count) {
  std::array<T*, Rule::kInputs> at = {};
  std::array<T, Rule::kInputs> scalars = {};
  for (int i = 0; i < Rule::kInputs; ++i) {
    at[i] = static_cast<T*>(arrays[i]);
    if (i >= Rule::kVariables && i != Rule::kGradient) scalars[i] = *at[i];
  }
  for (int64_t k = 0; k < count; ++k) {
    Invoke<Rule>(
        option, [&](size_t i) -> T& { return at[i][k]; },
        [&](size_t i) { return i == Rule::kGradient ? at[i][k] : scalars[i]; });
  }
}

// The payload of "_SparseUpdate", whose inputs are the rule's and then the indices.
struct SparseUpdate {
  RowUpdate row;
  bool option;
  int variables, gradient;
  DType dtype;  // The variables'. If it is a half, the other inputs are float32.
};

void UpdateRows(Context& x, const SparseUpdate& update, std::span<const Tensor* const> values) {
  const int count = x.call().arity() - 1;
  const Tensor& gradient = x.in(update.gradient);
  const Shape& shape = values[0]->shape();
  Require(shape.rank() > 0 && x.in(count).rank() == 1,
          "expected a variable with rows and a vector of indices, got the shapes {} and {}", shape,
          x.in(count).shape());
  const Ints indices = x.in(count).ToInts();
  for (const Tensor* value : values)
    Require(value->shape() == shape, "a slot has the shape {}, not {}", value->shape(), shape);
  const Shape expected = shape.Slice(1).Inserting(0, std::ssize(indices));
  Require(gradient.shape() == expected, "expected a gradient of shape {}, got {}", expected,
          gradient.shape());
  for (const int64_t index : indices)
    Require(index >= 0 && index < shape[0], "the index {} is not in [0, {})", index, shape[0]);

  const int64_t width = shape.Count(1, shape.rank());
  const auto row = [&](const Tensor& tensor, int64_t index) {
    return tensor.data<char>() + index * width * ElementSize(tensor.dtype());
  };
  const bool half = IsHalf(update.dtype);
  const Tensor wide(DType::kFloat, {half && !indices.empty() ? update.variables : 0, width});
  const MapLoop widen = half ? Conversion(update.dtype, DType::kFloat).loop : nullptr;
  const MapLoop narrow = half ? Conversion(DType::kFloat, update.dtype).loop : nullptr;
  std::vector<void*> arrays(count);
  for (int i = update.variables; i < count; ++i) arrays[i] = x.in<void>(i);
  // In order, since an index may repeat.
  for (int64_t k = 0; k < std::ssize(indices); ++k) {
    arrays[update.gradient] = row(gradient, k);
    for (int i = 0; i < update.variables; ++i) {
      arrays[i] = half ? row(wide, i) : row(*values[i], indices[k]);
      if (half) widen(row(*values[i], indices[k]), nullptr, nullptr, arrays[i], width);
    }
    update.row(update.option, arrays.data(), width);
    for (int i = 0; half && i < update.variables; ++i)
      narrow(arrays[i], nullptr, nullptr, row(*values[i], indices[k]), width);
  }
}

void RunSparseUpdate(Context& x) {
  const auto& update = x.call().Payload<SparseUpdate>();
  std::vector<std::pair<Variable*, int>> order;
  for (int i = 0; i < update.variables; ++i)
    order.emplace_back(&x.in(i).object<Variable>("variable"), i);
  std::ranges::sort(order);  // All threads lock them in the same order.
  std::vector<const Tensor*> values(order.size());
  const auto lock_from = [&](const auto& self, size_t next) -> void {
    if (next == order.size()) return UpdateRows(x, update, values);
    Variable& variable = *order[next].first;
    Require(next == 0 || order[next - 1].first != &variable, "the variable '{}' is given twice",
            variable.name());
    variable.Update(update.dtype, [&](const Tensor& value) {
      values[order[next].second] = &value;
      self(self, next + 1);
    });
  };
  lock_from(lock_from, 0);
}

template <class Rule>
Lowered Sparse(Builder& b, const Call& c) {
  Values inputs = c.inputs;
  std::rotate(inputs.begin() + Rule::kGradient + 1, inputs.begin() + Rule::kGradient + 2,
              inputs.end());
  const bool option = CheckScalars<Rule>(b, c, inputs);
  const DType dtype = c.dtype(Rule::kGradient);
  for (Value*& input : inputs) {
    if (IsHalf(input->dtype)) input = b.Cast(input, DType::kFloat);
  }
  const RowUpdate row = Dispatch(std::conditional_t<Rule::kTakesComplex, Inexact, Floats>{},
                                 inputs[Rule::kGradient]->dtype,
                                 []<class T>() -> RowUpdate { return UpdateRow<Rule, T>; });
  b.Emit("_SparseUpdate", inputs, {},
         SparseUpdate{row, option, Rule::kVariables, Rule::kGradient, dtype});
  return Values(c.outputs.size(), c.inputs[0]);
}

constexpr Op kOps[] = {
    {.signature = "ResourceApplyGradientDescent(var: resource, alpha: T, delta: T) {T: numbers, "
                  "use_locking: bool = false}",
     .summary = "A step of gradient descent.",
     .lower = Dense<rules::GradientDescent>,
     .traits = kStateful},
    {.signature = "ApplyGradientDescent(var: &T, alpha: T, delta: T) -> (out: &T) {T: numbers, "
                  "use_locking: bool = false}",
     .summary = "ResourceApplyGradientDescent, on references.",
     .lower = Dense<rules::GradientDescent>,
     .traits = kStateful},
    {.signature = "ResourceApplyMomentum(var: resource, accum: resource, lr: T, grad: T, momentum: "
                  "T) {T: numbers, use_locking: bool = false, use_nesterov: bool = false}",
     .summary = "A step of gradient descent with momentum.",
     .lower = Dense<rules::Momentum>,
     .traits = kStateful},
    {.signature = "ApplyMomentum(var: &T, accum: &T, lr: T, grad: T, momentum: T) -> (out: &T) {T: "
                  "numbers, use_locking: bool = false, use_nesterov: bool = false}",
     .summary = "ResourceApplyMomentum, on references.",
     .lower = Dense<rules::Momentum>,
     .traits = kStateful},
    {.signature = "SparseApplyMomentum(var: &T, accum: &T, lr: T, grad: T, indices: Tindices, "
                  "momentum: T) -> (out: &T) {T: numbers, Tindices: indices, use_locking: bool = "
                  "false, use_nesterov: bool = false}",
     .summary = "ApplyMomentum, on some rows.",
     .lower = Sparse<rules::Momentum>,
     .traits = kStateful},
    {.signature =
         "ResourceApplyKerasMomentum(var: resource, accum: resource, lr: T, grad: T, momentum: T) "
         "{T: numbers, use_locking: bool = false, use_nesterov: bool = false}",
     .summary = "A step of gradient descent with momentum that holds the rate.",
     .lower = Dense<rules::KerasMomentum>,
     .traits = kStateful},
    {.signature = "ResourceSparseApplyKerasMomentum(var: resource, accum: resource, lr: T, grad: "
                  "T, indices: Tindices, momentum: T) {T: numbers, Tindices: indices, use_locking: "
                  "bool = false, use_nesterov: bool = false}",
     .summary = "ResourceApplyKerasMomentum, on some rows.",
     .lower = Sparse<rules::KerasMomentum>,
     .traits = kStateful},
    {.signature = "ResourceApplyAdagrad(var: resource, accum: resource, lr: T, grad: T) {T: "
                  "numbers, use_locking: bool = false, update_slots: bool = true}",
     .summary = "A step of Adagrad.",
     .lower = Dense<rules::Adagrad>,
     .traits = kStateful},
    {.signature = "ApplyAdagrad(var: &T, accum: &T, lr: T, grad: T) -> (out: &T) {T: numbers, "
                  "use_locking: bool = false, update_slots: bool = true}",
     .summary = "ResourceApplyAdagrad, on references.",
     .lower = Dense<rules::Adagrad>,
     .traits = kStateful},
    {.signature =
         "SparseApplyAdagrad(var: &T, accum: &T, lr: T, grad: T, indices: Tindices) -> (out: &T) "
         "{T: numbers, Tindices: indices, use_locking: bool = false, update_slots: bool = true}",
     .summary = "ApplyAdagrad, on some rows.",
     .lower = Sparse<rules::Adagrad>,
     .traits = kStateful},
    {.signature = "ResourceApplyAdagradV2(var: resource, accum: resource, lr: T, epsilon: T, grad: "
                  "T) {T: numbers, use_locking: bool = false, update_slots: bool = true}",
     .summary = "A step of Adagrad with an epsilon.",
     .lower = Dense<rules::AdagradV2>,
     .traits = kStateful},
    {.signature = "ResourceSparseApplyAdagradV2(var: resource, accum: resource, lr: T, epsilon: T, "
                  "grad: T, indices: Tindices) {T: numbers, Tindices: indices, use_locking: bool = "
                  "false, update_slots: bool = true}",
     .summary = "ResourceApplyAdagradV2, on some rows.",
     .lower = Sparse<rules::AdagradV2>,
     .traits = kStateful},
    {.signature = "ResourceApplyAdadelta(var: resource, accum: resource, accum_update: resource, "
                  "lr: T, rho: T, epsilon: T, grad: T) {T: numbers, use_locking: bool = false}",
     .summary = "A step of Adadelta.",
     .lower = Dense<rules::Adadelta>,
     .traits = kStateful},
    {.signature = "ApplyAdadelta(var: &T, accum: &T, accum_update: &T, lr: T, rho: T, epsilon: T, "
                  "grad: T) -> (out: &T) {T: numbers, use_locking: bool = false}",
     .summary = "ResourceApplyAdadelta, on references.",
     .lower = Dense<rules::Adadelta>,
     .traits = kStateful},
    {.signature = "ResourceApplyAdam(var: resource, m: resource, v: resource, beta1_power: T, "
                  "beta2_power: T, lr: T, beta1: T, beta2: T, epsilon: T, grad: T) {T: numbers, "
                  "use_locking: bool = false, use_nesterov: bool = false}",
     .summary = "A step of Adam.",
     .lower = Dense<rules::Adam>,
     .traits = kStateful},
    {.signature = "ApplyAdam(var: &T, m: &T, v: &T, beta1_power: T, beta2_power: T, lr: T, beta1: "
                  "T, beta2: T, epsilon: T, grad: T) -> (out: &T) {T: numbers, use_locking: bool = "
                  "false, use_nesterov: bool = false}",
     .summary = "ResourceApplyAdam, on references.",
     .lower = Dense<rules::Adam>,
     .traits = kStateful},
    {.signature =
         "ResourceApplyAdaMax(var: resource, m: resource, v: resource, beta1_power: T, lr: T, "
         "beta1: T, beta2: T, epsilon: T, grad: T) {T: numbers, use_locking: bool = false}",
     .summary = "A step of AdaMax.",
     .lower = Dense<rules::AdaMax>,
     .traits = kStateful},
    {.signature = "ApplyAdaMax(var: &T, m: &T, v: &T, beta1_power: T, lr: T, beta1: T, beta2: T, "
                  "epsilon: T, grad: T) -> (out: &T) {T: numbers, use_locking: bool = false}",
     .summary = "ResourceApplyAdaMax, on references.",
     .lower = Dense<rules::AdaMax>,
     .traits = kStateful},
    {.signature = "ResourceApplyRMSProp(var: resource, ms: resource, mom: resource, lr: T, rho: T, "
                  "momentum: T, epsilon: T, grad: T) {T: numbers, use_locking: bool = false}",
     .summary = "A step of RMSProp.",
     .lower = Dense<rules::RmsProp>,
     .traits = kStateful},
    {.signature = "ApplyRMSProp(var: &T, ms: &T, mom: &T, lr: T, rho: T, momentum: T, epsilon: T, "
                  "grad: T) -> (out: &T) {T: numbers, use_locking: bool = false}",
     .summary = "ResourceApplyRMSProp, on references.",
     .lower = Dense<rules::RmsProp>,
     .traits = kStateful},
    {.signature =
         "ResourceApplyCenteredRMSProp(var: resource, mg: resource, ms: resource, mom: resource, "
         "lr: T, rho: T, momentum: T, epsilon: T, grad: T) {T: numbers, use_locking: bool = false}",
     .summary = "A step of RMSProp that divides by the deviation.",
     .lower = Dense<rules::CenteredRmsProp>,
     .traits = kStateful},
    {.signature = "ApplyCenteredRMSProp(var: &T, mg: &T, ms: &T, mom: &T, lr: T, rho: T, momentum: "
                  "T, epsilon: T, grad: T) -> (out: &T) {T: numbers, use_locking: bool = false}",
     .summary = "ResourceApplyCenteredRMSProp, on references.",
     .lower = Dense<rules::CenteredRmsProp>,
     .traits = kStateful},
    {.signature = "ResourceApplyFtrl(var: resource, accum: resource, linear: resource, grad: T, "
                  "lr: T, l1: T, l2: T, lr_power: T) {T: numbers, use_locking: bool = false, "
                  "multiply_linear_by_lr: bool = false}",
     .summary = "A step of proximal follow-the-regularized-leader.",
     .lower = Dense<rules::Ftrl>,
     .traits = kStateful},
    {.signature =
         "ApplyFtrl(var: &T, accum: &T, linear: &T, grad: T, lr: T, l1: T, l2: T, lr_power: T) -> "
         "(out: &T) {T: numbers, use_locking: bool = false, multiply_linear_by_lr: bool = false}",
     .summary = "ResourceApplyFtrl, on references.",
     .lower = Dense<rules::Ftrl>,
     .traits = kStateful},
    {.signature = "ResourceSparseApplyFtrl(var: resource, accum: resource, linear: resource, grad: "
                  "T, indices: Tindices, lr: T, l1: T, l2: T, lr_power: T) {T: numbers, Tindices: "
                  "indices, use_locking: bool = false, multiply_linear_by_lr: bool = false}",
     .summary = "ResourceApplyFtrl, on some rows.",
     .lower = Sparse<rules::Ftrl>,
     .traits = kStateful},
    {.signature = "SparseApplyFtrl(var: &T, accum: &T, linear: &T, grad: T, indices: Tindices, lr: "
                  "T, l1: T, l2: T, lr_power: T) -> (out: &T) {T: numbers, Tindices: indices, "
                  "use_locking: bool = false, multiply_linear_by_lr: bool = false}",
     .summary = "ApplyFtrl, on some rows.",
     .lower = Sparse<rules::Ftrl>,
     .traits = kStateful},

    {.signature = "_ShapedLike(input: T, like: T) -> (output: T)",
     .summary = "Its input, which must have the shape of `like`.",
     .shape = [](Call& c) { c.out() = Unify(c.shape(0), c.shape(1)); },
     .view = [](const Call& c) { return StridedView::Dense(c.shape(0)); },
     .traits = kAnyRank},
    {.signature = "_SparseUpdate(inputs: Tin) {Tin: list(type)}",
     .summary = "Runs the SparseUpdate in its payload.",
     .run = RunSparseUpdate,
     .traits = kStateful | kInPlace | kAnyShape},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
