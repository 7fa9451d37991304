#pragma once

#include <unordered_set>

#include "gradients/draft.h"

namespace runnel {

using ValueSet = std::unordered_set<const Value*>;

// Whether gradients flow through tensors of this type. That of a variable's handle is a tensor like
// the variable's value, and that of a list is a list.
bool IsDifferentiable(DType dtype);

// `sources`, and the values that vary with them.
ValueSet Dependents(Draft& draft, const Values& sources);
// `results`, and the values that they vary with.
ValueSet Dependencies(Draft& draft, const Values& results);

// The gradients of `xs`, given those of `ys`. In all three, null stands for none.
Values Backpropagate(Draft& draft, const Values& ys, const Values& y_gradients, const Values& xs);

// The gradients of the inputs of a call that runs functions. Those of its outputs may be null.
// `wanted` says which inputs need one. The call may gain outputs, with what the gradients need.
Values BranchGradients(Draft& draft, DraftCall& call, const Values& gradients,
                       const std::vector<bool>& wanted);
Values LoopGradients(Draft& draft, DraftCall& call, const Values& gradients,
                     std::vector<bool> wanted);

}  // namespace runnel
