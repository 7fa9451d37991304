// Changes to a graph that keep it well formed, so that they reach the kernels.
#pragma once

#include "runnel/graph_def.h"

namespace runnel::fuzz {

// This attribute of a Const says how its value gets to the plan.
inline constexpr std::string_view kPassing = "_passing";
enum Passing : uint8_t { kFolded, kFed, kHidden };  // kHidden: its shape depends on another feed.

NodeDef ConstNode(std::string name, const Tensor& value, int passing);
// Null unless the node is a Const.
const TensorProto* ValueOf(const NodeDef& node);

// Adds a random op with random attributes and inputs, or changes a value, a shape, a dtype or an
// attribute.
std::string MutateGraph(std::string_view input, unsigned seed);

}  // namespace runnel::fuzz
