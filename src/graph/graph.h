// A graph, with the parts that its public header only names.
#pragma once

#include "graph/function_library.h"
#include "graph/node_set.h"
#include "runnel/graph.h"

namespace runnel {

// The GraphDef version of the TensorFlow release that Runnel matches.
inline constexpr int kGraphDefVersion = 2129;

// That of an op, or of a function of `library`, which may be null. Throws if there is neither.
const OpDef& SignatureNamed(const std::string& name, const Graph* library);

}  // namespace runnel
