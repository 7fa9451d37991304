// Gradients that a graph brings along, as functions.
#pragma once

#include <optional>

#include "gradients/draft.h"
#include "runnel/saved_model_def.h"

namespace runnel {

// A SavedModel has a function for each use of tf.custom_gradient, but only its object graph says
// what that function takes and returns. This adds a copy that says so itself, and is named as the
// node's
// "_gradient_op_type" is.
void BindCustomGradients(MetaGraphDef& meta);

// The gradients of a call's inputs, if it or its function names a function that gives them. Those
// of its outputs may be null.
std::optional<Values> CustomGradients(Draft& draft, const Call& call, const Values& gradients);

}  // namespace runnel
