// What the writers of calls in each language share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/op_spelling.h"

namespace runnel::doc {

// How a language writes the default of an attribute.
struct Notation {
  std::string_view yes = "true", no = "false";
  std::string_view float_suffix;
  // Before a dtype's name in Python, or, if it ends in "_", before that of its enumerator.
  std::string_view dtype_prefix;
  std::string_view open = "[", close = "]";
  std::string_view unknown_shape, scalar_shape = "[]";
};

std::string Literal(const AttrValue& value, const Notation& notation);

// MatMul is mat_mul, Conv2DBackpropInput is conv2d_backprop_input, and TopKV2 is top_k_v2.
std::string SnakeCase(std::string_view name);
// In snake case, and with "_" after it if it is among the words of `reserved`.
std::string Variable(std::string_view name, std::string_view reserved);

// The attributes that do not follow from the inputs.
std::vector<const OpDef::Attr*> SettableAttrs(const OpDef& op);

// One whole line, or several if it is long.
std::string Wrapped(const std::string& head, const std::vector<std::string>& items,
                    std::string_view tail, std::string_view separator = ", ",
                    std::string_view line_break = "\n");
// "targets = callee arguments tail". The targets are empty, or come from Wrapped().
std::string Assignment(std::string targets, const std::string& callee,
                       const std::vector<std::string>& arguments, std::string_view tail,
                       std::string_view line_break = "\n");

}  // namespace runnel::doc
