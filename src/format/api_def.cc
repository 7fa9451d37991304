#include "format/api_def.h"

#include <sstream>

#include "format/text.h"
#include "format/wire.h"

namespace runnel {
namespace {

struct ApiDefs : Message {
  std::vector<ApiDef> op;

  static constexpr std::array<std::string_view, 0> kSkipped = {};
  static void Fields(auto& m, auto&& field) { field(1, "op", m.op); }
};

std::string QuoteLongStrings(std::string_view text) {
  std::istringstream lines{std::string(text)};
  std::string plain;
  for (std::string line; std::getline(lines, line); plain += line + '\n') {
    const size_t colon = line.find(':');
    const size_t mark = line.find_first_not_of(' ', colon + 1);
    if (colon == std::string::npos || mark == std::string::npos || line.compare(mark, 2, "<<") != 0)
      continue;
    const std::string end = line.substr(mark + 2);
    plain += line.substr(0, mark) + '"';
    for (bool first = true; std::getline(lines, line) && !line.starts_with(end); first = false) {
      if (!first) plain += "\\n";
      for (const char c : line)
        plain += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    }
    line.replace(0, end.size(), "\"");
  }
  return plain;
}

void Take(std::string& old, const std::string& fresh) {
  if (!fresh.empty()) old = fresh;
}

template <class Part>
void AmendParts(const std::string& op, std::vector<Part>& parts, const std::vector<Part>& changes) {
  for (const Part& change : changes) {
    const auto part = std::ranges::find(parts, change.name, &Part::name);
    if (part == parts.end())
      Fail(Code::kFailedPrecondition, "'{}' has no argument or attribute '{}'", op, change.name);
    Take(part->rename_to, change.rename_to);
    Take(part->description, change.description);
    if constexpr (requires { change.default_value; }) {
      if (change.default_value) part->default_value = change.default_value;
    }
  }
}

}  // namespace

ApiDef ApiDef::Of(const OpDef& op) {
  ApiDef def = {.graph_op_name = op.name,
                .summary = op.summary,
                .description = op.description,
                .visibility = kVisible,
                .endpoint = {{.name = op.name}}};
  for (const OpDef::Arg& arg : op.input_arg) {
    def.in_arg.push_back({.name = arg.name, .rename_to = arg.name});
    def.arg_order.push_back(arg.name);
  }
  for (const OpDef::Arg& arg : op.output_arg)
    def.out_arg.push_back({.name = arg.name, .rename_to = arg.name});
  for (const OpDef::Attr& attr : op.attr)
    def.attr.push_back(
        {.name = attr.name, .rename_to = attr.name, .default_value = attr.default_value});
  return def;
}

void ApiDef::Amend(const ApiDef& changes) {
  if (changes.visibility != kDefault) visibility = changes.visibility;
  if (!changes.endpoint.empty()) endpoint = changes.endpoint;
  AmendParts(graph_op_name, in_arg, changes.in_arg);
  AmendParts(graph_op_name, out_arg, changes.out_arg);
  AmendParts(graph_op_name, attr, changes.attr);
  if (!changes.arg_order.empty()) {
    if (!std::ranges::is_permutation(arg_order, changes.arg_order))
      Fail(Code::kFailedPrecondition, "arg_order must list each input of '{}' once", graph_op_name);
    arg_order = changes.arg_order;
  }
  Take(summary, changes.summary);
  Take(description, changes.description);
  if (!changes.description_prefix.empty()) description.insert(0, changes.description_prefix + '\n');
  if (!changes.description_suffix.empty()) description += '\n' + changes.description_suffix;
}

std::string ApiDef::Serialize() const { return wire::WriteMessage(*this); }

std::vector<ApiDef> ParseApiDefs(std::string_view text) {
  return ParseText<ApiDefs>(QuoteLongStrings(text), Code::kInvalidArgument, "the ApiDefs").op;
}

}  // namespace runnel
