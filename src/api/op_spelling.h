// How runnel/ops.h spells an op's class, parameters and setters.
#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <utility>

#include "runnel/graph_def.h"

namespace runnel {

// Where TensorFlow's C++ API calls an op by another name. An op that had that name gets "V1" added.
inline constexpr std::pair<std::string_view, std::string_view> kRenamedOps[] = {
    {"ConcatV2", "Concat"},   {"Pack", "Stack"},         {"RandomStandardNormal", "RandomNormal"},
    {"ReverseV2", "Reverse"}, {"Select", "Where3"},      {"TopKV2", "TopK"},
    {"Unpack", "Unstack"},    {"VariableV2", "Variable"}};

inline std::string ClassName(const std::string& op) {
  for (const auto& [from, to] : kRenamedOps) {
    if (from == op) return std::string(to);
    if (to == op) return op + "V1";
  }
  return op;
}

// Of an input, an output or a required attribute.
inline std::string Identifier(const std::string& name) {
  constexpr std::string_view kTaken[] = {"attrs",    "default", "node",   "operation",
                                         "operator", "scope",   "signed", "template"};
  return std::ranges::count(kTaken, name) > 0 ? name + '_' : name;
}

// "shared_name" is set by SharedName().
inline std::string SetterName(const std::string& attr, const std::string& owner) {
  std::string name;
  for (bool upper = true; const char c : attr) {
    if (c != '_') name += upper ? static_cast<char>(std::toupper(c)) : c;
    upper = c == '_';
  }
  return name == owner ? name + '_' : name;
}

inline bool IsList(const OpDef::Arg& arg) {
  return !arg.number_attr.empty() || !arg.type_list_attr.empty();
}

// The first input that the attribute follows from, so that callers leave it out; or null.
inline const OpDef::Arg* InputBehind(const OpDef& op, const std::string& attr) {
  const auto found = std::ranges::find_if(op.input_arg, [&](const OpDef::Arg& arg) {
    return attr == arg.type_attr || attr == arg.number_attr || attr == arg.type_list_attr;
  });
  return found == op.input_arg.end() ? nullptr : &*found;
}

}  // namespace runnel
