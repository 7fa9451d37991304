// Writes runnel/ops.h, with a class for each op, to the path that it is given.
#include <fmt/format.h>

#include <fstream>
#include <map>
#include <sstream>

#include "api/op_spelling.h"
#include "graph/op.h"

namespace runnel {
namespace {

const std::map<std::string_view, std::string_view> kAliases = {
    {"Multiply", "Mul"},    {"Negate", "Neg"},    {"Subtract", "Sub"},    {"ReduceAll", "All"},
    {"ReduceAny", "Any"},   {"ReduceMax", "Max"}, {"ReduceMean", "Mean"}, {"ReduceMin", "Min"},
    {"ReduceProd", "Prod"}, {"ReduceSum", "Sum"}};

std::string ParameterType(const std::string& kind) {
  static const std::map<std::string_view, std::string_view> kTypes = {
      {"string", "std::string"},
      {"int", "int64_t"},
      {"float", "float"},
      {"bool", "bool"},
      {"type", "::runnel::DataType"},
      {"shape", "::runnel::PartialTensorShape"},
      {"tensor", "::runnel::Tensor"},
      {"func", "::runnel::NameAttrList"}};
  if (kind == "list(int)") return "const std::vector<int>&";
  if (kind.starts_with("list("))
    return fmt::format("const std::vector<{}>&", kTypes.at(kind.substr(5, kind.size() - 6)));
  return fmt::format("const {}&", kTypes.at(kind));
}

std::string Conversions(const OpDef& op) {
  if (op.output_arg.empty())
    return "  operator ::runnel::Operation() const { return operation; }\n";
  if (op.output_arg.size() > 1) return "";
  return fmt::format(
      fmt::runtime(IsList(op.output_arg[0])
                       ? "  ::runnel::Output operator[](size_t i) const {{ return {0}[i]; }}\n"
                       : "  operator ::runnel::Output() const {{ return {0}; }}\n"
                         "  operator ::runnel::Input() const {{ return {0}; }}\n"
                         "  const ::runnel::Node* node() const {{ return {0}.node(); }}\n"),
      Identifier(op.output_arg[0].name));
}

std::string ClassOf(const OpDef& op) {
  const std::string name = ClassName(op.name);
  std::string parameters;
  std::vector<std::string> inputs;
  for (const OpDef::Arg& arg : op.input_arg) {
    parameters += fmt::format(", const ::runnel::Input{}& {}", IsList(arg) ? "List" : "",
                              inputs.emplace_back(Identifier(arg.name)));
  }
  std::vector<std::string> required;
  std::string setters;
  std::string shortcuts;
  for (const OpDef::Attr& attr : op.attr) {
    if (InputBehind(op, attr.name)) continue;
    const std::string type = ParameterType(attr.type);
    const std::string setter = SetterName(attr.name, name);
    if (attr.default_value) {
      setters += fmt::format(
          "    [[nodiscard]] Attrs {}({} x) const {{ return Set(*this, \"{}\", x); }}\n", setter,
          type, attr.name);
      shortcuts +=
          fmt::format("  static Attrs {0}({1} x) {{ return Attrs().{0}(x); }}\n", setter, type);
    } else {
      parameters += fmt::format(", {} {}", type, Identifier(attr.name));
      required.push_back(fmt::format("Attrs::Entry(\"{}\", {})", attr.name, Identifier(attr.name)));
    }
  }
  std::string members;
  std::string initializers;
  for (const OpDef::Arg& arg : op.output_arg) {
    members +=
        fmt::format("  ::runnel::Output{} {};\n", IsList(arg) ? "List" : "", Identifier(arg.name));
    initializers += fmt::format(",\n        {}(operation.output{}_named(\"{}\"))",
                                Identifier(arg.name), IsList(arg) ? "s" : "", arg.name);
  }
  return fmt::format(
      "// {summary}\nclass {name} {{\n public:\n  struct Attrs : OptionalAttrs {{\n{setters}  "
      "}};\n{shortcuts}\n"
      "  {name}(const ::runnel::Scope& scope{parameters}, const Attrs& attrs = Attrs())\n"
      "      : operation(scope.AddOp(\"{op}\", {{{inputs}}}, attrs.With({{{required}}}), "
      "\"{name}\")){initializers} {{}}\n\n"
      "{conversions}\n  ::runnel::Operation operation;\n{members}}};\n\n",
      fmt::arg("summary", op.summary), fmt::arg("name", name), fmt::arg("setters", setters),
      fmt::arg("shortcuts", shortcuts), fmt::arg("parameters", parameters), fmt::arg("op", op.name),
      fmt::arg("inputs", fmt::join(inputs, ", ")), fmt::arg("required", fmt::join(required, ", ")),
      fmt::arg("initializers", initializers), fmt::arg("conversions", Conversions(op)),
      fmt::arg("members", members));
}

std::string Header() {
  std::string text =
      "// A class for each op, generated from the registry. Constructing one adds its node.\n"
      "#pragma once\n\n#include \"runnel/scope.h\"\n\nnamespace runnel::ops {\n\n";
  for (const std::string_view op : OpNames()) {
    if (op != "Const") text += ClassOf(FindOp(op)->def);
  }
  const auto add_aliases = [&](const auto& names) {
    for (const auto& [alias, name] : names) text += fmt::format("using {} = {};\n", alias, name);
  };
  add_aliases(kAliases);
  add_aliases(kRenamedOps);
  return text + "\n}  // namespace runnel::ops\n";
}

}  // namespace
}  // namespace runnel

// A file that would not change is left alone, so that what includes it is not built again.
int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const std::string text = runnel::Header();
  if ((std::ostringstream() << std::ifstream(argv[1]).rdbuf()).str() == text) return 0;
  return (std::ofstream(argv[1]) << text << std::flush) ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
