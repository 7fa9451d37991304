#include "format/tensor_proto.h"
#include "runnel/training.h"
#include "runnel/variables.h"
#include "runtime/graph_variables.h"

namespace runnel {

// Builds the nodes of one step, for one variable after another.
class Optimizer::Updates {
 public:
  Updates(const Scope& scope, const Input& rate, const OutputList& gradients,
          const OutputList& variables)
      : scope_(scope), rate_(scope.AsOutput(rate)), gradients_(gradients), variables_(variables) {
    Require(gradients.size() == variables.size(), "expected {} gradients, got {}", variables.size(),
            gradients.size());
    Require(!variables.empty(), "there are no variables to train");
    std::vector<Operation> sources;
    for (size_t i = 0; i < variables.size(); ++i) {
      const Node& node = Required(variables[i].node(), "a variable");
      Require(DeclaresVariable(node), "'{}' is not a variable", node.name());
      Require(gradients[i].node() != nullptr, "the variable '{}' has no gradient", node.name());
      sources.push_back(gradients[i].op());
    }
    // No variable may change while a gradient can still read it.
    ready_ = scope.WithControlDependencies(sources).AddOp("NoOp", {}, {}, "ready");
  }

  // Moves to the next variable, if there is one.
  bool Next() { return ++index_ < std::ssize(variables_) && scope_.ok(); }
  Output variable() const { return variables_[index_]; }
  Output gradient() const { return gradients_[index_]; }
  Output rate() const { return Like(rate_); }

  Output Emit(std::string_view op, std::initializer_list<Scope::Argument> inputs) const {
    return scope_.AddOp(op, inputs).output(0);
  }
  // A number in the variable's dtype.
  Output Like(const Input& number) const {
    return scope_.AddOp("Cast", {number}, {{"DstT", DTypeOfVariable(*variable().node())}})
        .output(0);
  }

  // Another variable like this one, which starts as zeros.
  Output Slot(const std::string& name) {
    const Node& node = *variable().node();
    const Shape shape = ToShape(*node.attr("shape").shape);
    Require(shape.known(), "the shape of the variable '{}' is not known", node.name());
    const Scope scope = scope_.WithNoControlDependencies();
    const Output slot =
        scope.WithOpName(node.name() + "/" + name)
            .AddOp(node.def.op, {}, {{"dtype", DTypeOfVariable(node)}, {"shape", shape}})
            .output(0);
    const Input zero = Tensor::Zeros(DTypeOfVariable(node), {});
    const Input dims = Tensor::OfInts(shape.sizes());
    initializers_.push_back(
        AddInitializer(scope, slot, scope.AddOp("Fill", {dims, zero}).output(0)));
    return slot;
  }

  // The number of this step, counted from 1.
  Output CountStep() {
    const ResourceVariable steps(scope_.WithOpName("steps"), Tensor::Zeros(DType::kInt64, {}));
    initializers_.push_back(steps.initializer);
    const Operation count = steps.AssignAdd(scope_.WithControlDependencies({ready_}), int64_t{1});
    const Input now = steps.Read(scope_.WithControlDependencies({count}));
    return scope_.AddOp("Cast", {now}, {{"DstT", DType::kDouble}}).output(0);
  }

  // `op` is named as the one for references is.
  void Apply(const std::string& op, std::initializer_list<Scope::Argument> inputs,
             const Attrs& attrs = {}) {
    updates_.push_back(scope_.WithControlDependencies({ready_}).AddOp(
        variable().type() == DT_RESOURCE ? "Resource" + op : op, inputs, attrs));
  }

  Step Finish() const {
    const Scope scope = scope_.WithNoControlDependencies();
    return {scope.WithControlDependencies(updates_).AddOp("NoOp", {}, {}, "update"),
            scope.WithControlDependencies(initializers_).AddOp("NoOp", {}, {}, "initialize")};
  }

 private:
  Scope scope_;
  Output rate_;
  const OutputList &gradients_, &variables_;
  int index_ = -1;
  Operation ready_;
  std::vector<Operation> updates_, initializers_;
};

Optimizer::Step Optimizer::Minimize(const Scope& scope, const Output& loss,
                                    const OutputList& variables) const {
  OutputList gradients;
  scope.UpdateStatus(AddSymbolicGradients(scope, {loss}, variables, &gradients));
  return ApplyGradients(scope, gradients, variables);
}

Optimizer::Step Optimizer::ApplyGradients(const Scope& scope, const OutputList& gradients,
                                          const OutputList& variables) const {
  Step step;
  if (!scope.ok()) return step;
  scope.UpdateStatus(Catching([&] {
    Updates updates(scope.NewSubScope(name_), learning_rate_, gradients, variables);
    AddUpdates(updates);
    step = updates.Finish();
  }));
  return step;
}

void SGD::AddUpdates(Updates& u) const {
  Require(momentum_ >= 0 && momentum_ <= 1, "the momentum must be from 0 to 1, not {}", momentum_);
  while (u.Next()) {
    if (momentum_ == 0) {
      u.Apply("ApplyGradientDescent", {Input(u.variable()), Input(u.rate()), Input(u.gradient())});
      continue;
    }
    // The slot holds steps rather than gradients, so a new rate takes hold gradually.
    const Output step = u.Emit("Mul", {Input(u.gradient()), Input(u.rate())});
    u.Apply("ApplyMomentum",
            {Input(u.variable()), Input(u.Slot("momentum")), Input(u.Like(1.0)), Input(step),
             Input(u.Like(momentum_))},
            {{"use_nesterov", nesterov_}});
  }
}

void Adam::AddUpdates(Updates& u) const {
  for (const double beta : {beta1_, beta2_})
    Require(beta >= 0 && beta < 1, "a beta must be at least 0 and less than 1, not {}", beta);
  const Input step = u.CountStep();
  const Output beta1_power = u.Emit("Pow", {Input(beta1_), step});
  const Output beta2_power = u.Emit("Pow", {Input(beta2_), step});
  while (u.Next()) {
    u.Apply("ApplyAdam", {Input(u.variable()), Input(u.Slot("m")), Input(u.Slot("v")),
                          Input(u.Like(beta1_power)), Input(u.Like(beta2_power)), Input(u.rate()),
                          Input(u.Like(beta1_)), Input(u.Like(beta2_)), Input(u.Like(epsilon_)),
                          Input(u.gradient())});
  }
}

}  // namespace runnel
