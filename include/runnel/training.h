// Gradients and optimizers.
#pragma once

#include "runnel/scope.h"

namespace runnel {

// Adds nodes that compute the gradient of the sum of `outputs` for each of `inputs`. `grad_inputs`
// has a weight for each output, in its shape; without it, the weights are ones.
//
// An input may be a variable or its handle. If only ops that are not differentiable lead from it to
// the outputs, its gradient has no node. Calls, branches and loops on the way may gain outputs, so
// no run of the graph may be in progress.
Status AddSymbolicGradients(const Scope& scope, const OutputList& outputs, const OutputList& inputs,
                            const OutputList& grad_inputs, OutputList* grad_outputs);
Status AddSymbolicGradients(const Scope& scope, const OutputList& outputs, const OutputList& inputs,
                            OutputList* grad_outputs);

// The tensor "node" or "node:1", as a loaded model's signature names it. A fault is left in the
// scope.
Output FindOutput(const Scope& scope, const std::string& name);

// The variables of inexact types that `output` is computed from, in the graph's order.
OutputList VariablesBehind(const Output& output);

// Builds the nodes of a training step. A fault is left in the scope.
//
// Variables are given by reference or by handle, and their shapes must be known.
class Optimizer {
 public:
  struct Step {
    Operation update;  // Each run of it is one step.
    // Resets the optimizer's own variables. GlobalVariablesInitializer() does that too.
    Operation initializer;
  };

  virtual ~Optimizer() = default;

  Step Minimize(const Scope& scope, const Output& loss, const OutputList& variables) const;
  virtual Step ApplyGradients(const Scope& scope, const OutputList& gradients,
                              const OutputList& variables) const;

 protected:
  class Updates;

  // The rate is a number, or a scalar tensor, which may be fed or computed.
  Optimizer(const char* name, const Input& learning_rate)
      : name_(name), learning_rate_(learning_rate) {}

 private:
  friend class DistributedOptimizer;

  virtual void AddUpdates(Updates& updates) const = 0;

  const char* name_;
  Input learning_rate_;
};

// Gradient descent, as keras.optimizers.SGD does it.
class SGD : public Optimizer {
 public:
  explicit SGD(const Input& learning_rate = 0.01, double momentum = 0, bool nesterov = false)
      : Optimizer("SGD", learning_rate), momentum_(momentum), nesterov_(nesterov) {}

 private:
  void AddUpdates(Updates& updates) const override;

  double momentum_;
  bool nesterov_;
};

// As keras.optimizers.Adam does it.
class Adam : public Optimizer {
 public:
  explicit Adam(const Input& learning_rate = 0.001, double beta1 = 0.9, double beta2 = 0.999,
                double epsilon = 1e-7)
      : Optimizer("Adam", learning_rate), beta1_(beta1), beta2_(beta2), epsilon_(epsilon) {}

 private:
  void AddUpdates(Updates& updates) const override;

  double beta1_, beta2_, epsilon_;
};

}  // namespace runnel
