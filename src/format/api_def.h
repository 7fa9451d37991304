// How bindings present an op: the messages, and how one amends another.
#pragma once

#include <string_view>

#include "runnel/graph_def.h"

namespace runnel {

struct ApiDef : Message {
  enum Visibility : int32_t { kDefault, kVisible, kSkip, kHidden };
  static constexpr std::string_view kVisibilities[] = {"DEFAULT_VISIBILITY", "VISIBLE", "SKIP",
                                                       "HIDDEN"};

  struct Endpoint : Message {
    std::string name;
    bool deprecated = false;
    int32_t deprecation_version = 0;

    static void Fields(auto& m, auto&& field) {
      field(1, "name", m.name);
      field(3, "deprecated", m.deprecated);
      field(4, "deprecation_version", m.deprecation_version);
    }
  };

  struct Arg : Message {
    std::string name, rename_to, description;

    static void Fields(auto& m, auto&& field) {
      field(1, "name", m.name);
      field(2, "rename_to", m.rename_to);
      field(3, "description", m.description);
    }
  };

  struct Attr : Message {
    std::string name, rename_to, description;
    Box<AttrValue> default_value;

    static void Fields(auto& m, auto&& field) {
      field(1, "name", m.name);
      field(2, "rename_to", m.rename_to);
      field(3, "default_value", m.default_value);
      field(4, "description", m.description);
    }
  };

  // What follows from the op's signature.
  static ApiDef Of(const OpDef& op);
  // Takes over whatever `changes` sets.
  void Amend(const ApiDef& changes);
  std::string Serialize() const;

  std::string graph_op_name, summary, description, description_prefix, description_suffix;
  Visibility visibility = kDefault;
  std::vector<Endpoint> endpoint;
  std::vector<Arg> in_arg, out_arg;
  std::vector<Attr> attr;
  std::vector<std::string> arg_order;

  static constexpr std::string_view kSkipped[] = {"deprecation_message", "deprecation_version"};
  static void Fields(auto& m, auto&& field) {
    field(1, "graph_op_name", m.graph_op_name);
    field(2, "visibility", m.visibility);
    field(3, "endpoint", m.endpoint);
    field(4, "in_arg", m.in_arg);
    field(5, "out_arg", m.out_arg);
    field(6, "attr", m.attr);
    field(7, "summary", m.summary);
    field(8, "description", m.description);
    field(9, "description_prefix", m.description_prefix);
    field(10, "description_suffix", m.description_suffix);
    field(11, "arg_order", m.arg_order);
  }
};

// For the text reader.
inline std::span<const std::string_view> EnumeratorNames(ApiDef::Visibility /*tag*/) {
  return ApiDef::kVisibilities;
}

// Reads an ApiDefs message in text form, where a string may also run from "<<END" to a line "END".
std::vector<ApiDef> ParseApiDefs(std::string_view text);

}  // namespace runnel
