#include "cli/doc/json.h"

#include "cli/doc/calls.h"
#include "cli/doc/example.h"
#include "cli/doc/gradient.h"
#include "cli/doc/page.h"
#include "cli/doc/spelling.h"
#include "cli/output/readable.h"

namespace runnel::doc {
namespace {

using cli::Json;

Json Args(const std::vector<OpDef::Arg>& args) {
  Json::Array list;
  for (const OpDef::Arg& arg : args) {
    const std::string attr = arg.type_attr + arg.type_list_attr;
    list.emplace_back(Json::Object{{"name", arg.name},
                                   {"dtype", attr.empty() ? ToString(arg.type) : attr},
                                   {"list", IsList(arg)},
                                   {"reference", arg.is_ref}});
  }
  return list;
}

Json ValueOf(const AttrValue& value) {
  if (value.s) return *value.s;
  if (value.i) return *value.i;
  if (value.f) return std::stod(Literal(value, {}));  // 0.2, rather than that float's exact value.
  if (value.b) return *value.b;
  if (value.type) return *value.type;
  if (value.shape) return ToShape(*value.shape);
  Json::Array list;
  for (int64_t i = 0; i < ListLength(value); ++i) list.push_back(ValueOf(ListElement(value, i)));
  return list;
}

Json Attributes(const OpDef& op) {
  Json::Array list;
  for (const OpDef::Attr& attr : op.attr) {
    Json::Object entry = {{"name", attr.name},
                          {"kind", attr.type},
                          {"inferred", InputBehind(op, attr.name) != nullptr}};
    if (attr.default_value) entry.emplace_back("default", ValueOf(*attr.default_value));
    if (attr.allowed_values) entry.emplace_back("allowed", ValueOf(*attr.allowed_values));
    if (attr.has_minimum) entry.emplace_back("minimum", attr.minimum);
    if (const std::string_view meaning = AttrMeaning(op.name, attr.name); !meaning.empty())
      entry.emplace_back("meaning", meaning);
    list.emplace_back(entry);
  }
  return list;
}

Json Example(std::string_view code) {
  Json::Array results;
  for (const auto& [name, value] : RunExample(code)) {
    results.emplace_back(Json::Object{{"name", name},
                                      {"dtype", value.dtype()},
                                      {"shape", value.shape()},
                                      {"text", cli::FormatTensor(value, false)}});
  }
  return Json::Object{{"code", code}, {"results", results}};
}

Json Calls(const OpType& op) {
  Json::Object calls;
  for (const CallText& call : CallsOf(op)) {
    if (!call.code.empty()) calls.emplace_back(call.language, call.code);
  }
  return calls;
}

Json::Object Entry(const Topic& topic) {
  return {{"name", topic.name}, {"summary", topic.summary}};
}

}  // namespace

Json PageAsJson(const Topic& topic) {
  Json::Object page = Entry(topic);
  if (!topic.is_op()) {
    page.emplace_back("markdown", topic.page);
    return page;
  }
  const OpType& op = *FindOp(topic.name);
  page.insert(page.end(), {{"inputs", Args(op.def.input_arg)},
                           {"outputs", Args(op.def.output_arg)},
                           {"attributes", Attributes(op.def)},
                           {"gradient", GradientOf(op).exists},
                           {"python", PythonNames(topic)},
                           {"calls", Calls(op)}});
  if (!topic.example.empty()) page.emplace_back("example", Example(topic.example));
  return page;
}

Json ListingAsJson(const std::vector<const Topic*>& topics) {
  Json::Array matches;
  for (const Topic* topic : topics) matches.emplace_back(Entry(*topic));
  return Json::Object{{"matches", matches}};
}

Json CatalogAsJson() {
  Json::Array rows;
  for (const Topic& topic : Topics())
    rows.emplace_back(Json::Array{topic.name, topic.summary, topic.aliases, topic.keys});
  return rows;
}

}  // namespace runnel::doc
