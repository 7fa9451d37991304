// The attributes of a new node, from Octave's values.
#pragma once

#include <functional>

#include "binding.h"

namespace runnel_octave {

// A description cannot be dropped unfinished, so whatever can fail comes before there is one.
using Setter = std::function<void(TF_OperationDescription*)>;

// Reads `value` as the kind that the registry declares for the op's attribute.
Setter Attribute(const std::string& op, const std::string& name, const octave_value& value);

}  // namespace runnel_octave
