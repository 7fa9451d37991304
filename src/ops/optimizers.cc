// Optimizers' steps. A dense one is element-wise ops and assignments, each of which the pass
// fuse_updates does in the variable's memory. A sparse one applies the same rule to row after row.
#include <array>

#include "kernels/formula_loops.h"
#include "ops/family.h"
#include "ops/row_update.h"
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

  friend Term sqrt(const Term& x) { return x.Emit("Sqrt"); }
  friend Term abs(const Term& x) { return x.Emit("Abs"); }
  friend Term Larger(const Term& x, const Term& y) { return x.Emit("Maximum", y); }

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

template <class Rule, class T>
void RuleLoop(const void* inputs, const void* flag, const void* /*c*/, void* /*result*/,
              int64_t count) {
  const bool option = *static_cast<const bool*>(flag);
  std::array<T*, Rule::kInputs> at = {};
  std::array<T, Rule::kInputs> scalars = {};
  for (int i = 0; i < Rule::kInputs; ++i) {
    at[i] = static_cast<T*>(static_cast<void* const*>(inputs)[i]);
    if (i >= Rule::kVariables && i != Rule::kGradient) scalars[i] = *at[i];
  }
  if constexpr (std::is_same_v<Rule, rules::Ftrl>) {
    if (scalars.back() == rules::FtrlByRoots::kPower)
      return RuleLoop<rules::FtrlByRoots, T>(inputs, flag, nullptr, nullptr, count);
  }
  for (int64_t k = 0; k < count; ++k) {
    Invoke<Rule>(
        option, [&](size_t i) -> T& { return at[i][k]; },
        [&](size_t i) { return i == Rule::kGradient ? at[i][k] : scalars[i]; });
  }
}

template <class Rule>
MapLoop LoopOf(DType dtype) {
  return Dispatch(std::conditional_t<Rule::kTakesComplex, Inexact, Floats>{}, dtype, []<class T>() {
    constexpr MapLoop kLoop = RuleLoop<Rule, T>;
#if defined(__x86_64__)
    if constexpr (std::is_floating_point_v<T>)
      return ChooseTarget(kLoop, OnAvx2<kLoop>, OnAvx512<kLoop>);
#endif
    return kLoop;
  });
}

// For the sparse ops, whose indices follow the gradient; and for a rule that has to look at a
// scalar.
template <class Rule>
Lowered ByRows(Builder& b, const Call& c) {
  Values inputs = c.inputs;
  const bool sparse = c.arity() > Rule::kInputs;
  if (sparse)
    std::rotate(inputs.begin() + Rule::kGradient + 1, inputs.begin() + Rule::kGradient + 2,
                inputs.end());
  const bool option = CheckScalars<Rule>(b, c, inputs);
  const DType dtype = c.dtype(Rule::kGradient);
  for (Value*& input : inputs) {
    if (IsHalf(input->dtype)) input = b.Cast(input, DType::kFloat);
  }
  b.Emit("_UpdateRows", inputs, {},
         RowUpdate{LoopOf<Rule>(inputs[Rule::kGradient]->dtype), option, sparse, Rule::kVariables,
                   Rule::kGradient, dtype});
  return Values(c.outputs.size(), c.inputs[0]);
}

constexpr Op kOps[] = {
    {.signature = "ResourceApplyGradientDescent(var: resource, alpha: T, delta: T) {T: numbers, "
                  "use_locking: bool = false}",
     .summary = "A step of gradient descent: var -= alpha * delta.",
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
     .lower = ByRows<rules::Momentum>,
     .traits = kStateful},
    {.signature =
         "ResourceApplyKerasMomentum(var: resource, accum: resource, lr: T, grad: T, momentum: T) "
         "{T: numbers, use_locking: bool = false, use_nesterov: bool = false}",
     .summary = "A step of gradient descent with momentum, where `accum` sums the gradients times "
                "the learning rate.",
     .lower = Dense<rules::KerasMomentum>,
     .traits = kStateful},
    {.signature = "ResourceSparseApplyKerasMomentum(var: resource, accum: resource, lr: T, grad: "
                  "T, indices: Tindices, momentum: T) {T: numbers, Tindices: indices, use_locking: "
                  "bool = false, use_nesterov: bool = false}",
     .summary = "ResourceApplyKerasMomentum, on some rows.",
     .lower = ByRows<rules::KerasMomentum>,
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
     .lower = ByRows<rules::Adagrad>,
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
     .lower = ByRows<rules::AdagradV2>,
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
     .lower = ByRows<rules::Ftrl>,
     .traits = kStateful},
    {.signature =
         "ApplyFtrl(var: &T, accum: &T, linear: &T, grad: T, lr: T, l1: T, l2: T, lr_power: T) -> "
         "(out: &T) {T: numbers, use_locking: bool = false, multiply_linear_by_lr: bool = false}",
     .summary = "ResourceApplyFtrl, on references.",
     .lower = ByRows<rules::Ftrl>,
     .traits = kStateful},
    {.signature = "ResourceSparseApplyFtrl(var: resource, accum: resource, linear: resource, grad: "
                  "T, indices: Tindices, lr: T, l1: T, l2: T, lr_power: T) {T: numbers, Tindices: "
                  "indices, use_locking: bool = false, multiply_linear_by_lr: bool = false}",
     .summary = "ResourceApplyFtrl, on some rows.",
     .lower = ByRows<rules::Ftrl>,
     .traits = kStateful},
    {.signature = "SparseApplyFtrl(var: &T, accum: &T, linear: &T, grad: T, indices: Tindices, lr: "
                  "T, l1: T, l2: T, lr_power: T) -> (out: &T) {T: numbers, Tindices: indices, "
                  "use_locking: bool = false, multiply_linear_by_lr: bool = false}",
     .summary = "ApplyFtrl, on some rows.",
     .lower = ByRows<rules::Ftrl>,
     .traits = kStateful},

    {.signature = "_ShapedLike(input: T, like: T) -> (output: T)",
     .summary = "Its input, which must have the shape of `like`.",
     .shape = [](Call& c) { c.out() = Unify(c.shape(0), c.shape(1)); },
     .view = [](const Call& c) { return StridedView::Dense(c.shape(0)); },
     .traits = kAnyRank},

};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
