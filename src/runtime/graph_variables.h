// The variables that a graph's nodes declare, and their values in a session.
#pragma once

#include <span>
#include <vector>

#include "format/checkpoint.h"
#include "runnel/session.h"

namespace runnel {

bool DeclaresVariable(const Node& node);
inline DType DTypeOfVariable(const Node& node) {
  return RemoveRef(node.attr("dtype").type.value_or(DType::kInvalid));
}

// Each under its node's name. Throws if one is not initialized.
std::vector<SavedTensor> ValuesOfVariables(const Session& session,
                                           std::span<const Node* const> nodes);

}  // namespace runnel
