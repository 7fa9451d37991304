#pragma once

#include <memory>
#include <vector>

#include "plan/plan.h"

namespace runnel {

// A step whose shapes depend on data. It applies the op's shape rule and prepares a kernel when it
// meets the inputs, and remembers the last few that it met. One workspace owns it.
class DynamicStep {
 public:
  struct Form {
    std::vector<Value> values;      // The inputs, then the outputs.
    std::vector<Tensor> consulted;  // For each input, its value if the kernel depends on it.
    Call call;
    Kernel kernel;
  };

  explicit DynamicStep(const Step& step) : step_(step) {}

  const Form& For(Tensor* const* inputs);

 private:
  std::unique_ptr<Form> Prepare(Tensor* const* inputs) const;

  const Step& step_;
  std::vector<std::unique_ptr<Form>> forms_;  // The most recently used first.
};

}  // namespace runnel
