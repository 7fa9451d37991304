#include "cli/doc/calls.h"

#include <fmt/format.h>

#include <map>

#include "cli/doc/spelling.h"
#include "cli/doc/text.h"
#include "graph/signature.h"
#include "runnel/attrs.h"

namespace runnel::doc {
namespace {

using Strings = std::vector<std::string>;

std::string Quoted(std::string_view text) { return fmt::format("{:?}", text); }

// C

std::string InC(std::string_view name) {
  return Variable(name, "default graph name node op signed status");
}

// The arguments of the C API's setter, after the attribute's name.
Strings SetterArguments(const OpDef::Attr& attr) {
  const std::string name = InC(attr.name);
  if (!attr.default_value) {
    if (attr.type == "string" || attr.type == "func") return {name, "strlen(" + name + ')'};
    if (attr.type == "shape") return {name, name + "_rank"};
    if (attr.type == "tensor") return {name, "status"};
    if (attr.type == "list(func)") return {name + "_proto", name + "_proto_size", "status"};
    if (attr.type == "list(string)") return {name, name + "_lengths", name + "_count"};
    if (attr.type == "list(shape)") return {name, name + "_ranks", name + "_count"};
    return attr.type.starts_with("list(") ? Strings{name, name + "_count"} : Strings{name};
  }
  const AttrValue& value = *attr.default_value;
  const char* array = attr.type == "list(type)" ? "(TF_DataType[]){" : "(int64_t[]){";
  const std::string literal = Literal(value, {"1", "0", "f", "TF_", array, "}"});
  if (value.s) return {literal, fmt::to_string(value.s->size())};
  if (value.shape) return {"NULL", value.shape->unknown_rank ? "-1" : "0"};
  if (attr.type == "list(string)" || attr.type == "list(shape)") return {"NULL", "NULL", "0"};
  if (!value.list) return {literal};
  return {ListLength(value) > 0 ? literal : "NULL", fmt::to_string(ListLength(value))};
}

std::string Setter(std::string_view kind) {
  if (kind == "func") return "FuncName";
  if (kind == "list(func)") return "ValueProto";
  if (kind.starts_with("list(")) return Setter(ElementKind(kind)) + "List";
  return SetterName(std::string(kind), "");
}

std::string C(const OpDef& op) {
  std::string code = Wrapped("TF_OperationDescription* node = TF_NewOperation(",
                             {fmt::format("graph, {:?}, name", op.name)}, ");");
  for (const OpDef::Arg& arg : op.input_arg) {
    const std::string name = InC(arg.name);
    code += IsList(arg) ? Wrapped("TF_AddInputList(", {"node", name, name + "_count"}, ");")
                        : Wrapped("TF_AddInput(", {"node", name}, ");");
  }
  for (const OpDef::Attr* attr : SettableAttrs(op)) {
    Strings arguments = SetterArguments(*attr);
    arguments.insert(arguments.begin(), {"node", Quoted(attr->name)});
    code += Wrapped("TF_SetAttr" + Setter(attr->type) + '(', arguments, ");");
  }
  code += "TF_Operation* op = TF_FinishOperation(node, status);\n";
  if (std::ranges::any_of(op.output_arg, [](const auto& arg) { return IsList(arg); }))
    return code + "/* Its tensors are {op, 0}, {op, 1} and so on. */\n";
  for (int i = 0; const OpDef::Arg& arg : op.output_arg)
    code += fmt::format("TF_Output {} = {{op, {}}};\n", InC(arg.name), i++);
  return code;
}

// C++, and Java, which has the same classes

struct ClassCall {
  Strings arguments = {"scope"};
  std::string attrs;  // The statement that declares the last argument, if there are optional ones.
};

// `declaration` ends in the prefix of the class's static methods.
ClassCall CallOfClass(const OpDef& op, std::string_view reserved, const std::string& declaration,
                      const Notation& notation) {
  ClassCall call;
  Strings setters;
  for (const OpDef::Arg& arg : op.input_arg) call.arguments.push_back(Variable(arg.name, reserved));
  for (const OpDef::Attr* attr : SettableAttrs(op)) {
    if (attr->default_value) {
      setters.push_back(fmt::format("{}{}({})", setters.empty() ? declaration : ".",
                                    SetterName(attr->name, ClassName(op.name)),
                                    Literal(*attr->default_value, notation)));
    } else {
      call.arguments.push_back(Variable(attr->name, reserved));
    }
  }
  if (setters.empty()) return call;
  call.attrs = Wrapped(setters[0], {setters.begin() + 1, setters.end()}, ";", "");
  call.arguments.emplace_back("attrs");
  return call;
}

std::string Cpp(const OpDef& op) {
  if (op.name == "Const") return "const Output output = ops::Const(scope, value);\n";
  constexpr std::string_view kReserved = "attrs default op operator scope signed template";
  const std::string name = "ops::" + ClassName(op.name);
  const ClassCall call =
      CallOfClass(op, kReserved, "const auto attrs = " + name + "::",
                  {"true", "false", "F", "DT_", "{", "}", "PartialTensorShape()", "TensorShape()"});
  std::string code = call.attrs + Wrapped("const " + name + " op(", call.arguments, ");");
  for (const OpDef::Arg& arg : op.output_arg) {
    code += Wrapped(fmt::format("const Output{} {} = ", IsList(arg) ? "List" : "",
                                Variable(arg.name, kReserved)),
                    {"op." + Identifier(arg.name)}, ";");
  }
  return code;
}

std::string Java(const OpDef& op) {
  if (op.name == "Const") return "Output output = Const(scope, value);\n";
  constexpr std::string_view kReserved = "attrs default op scope";
  const std::string name = ClassName(op.name);
  const ClassCall call = CallOfClass(
      op, kReserved, "var attrs = " + name + '.',
      {"true", "false", "f", "DT_", "", "", "new PartialTensorShape()", "new TensorShape()"});
  std::string code = call.attrs + Wrapped("var op = new " + name + '(', call.arguments, ");");
  for (const OpDef::Arg& arg : op.output_arg) {
    // An output's method must not hide one that the class inherits.
    const bool hides = std::ranges::count(Split("close index name op type", " "), arg.name) > 0;
    code += Wrapped(
        fmt::format("Output{} {} = ", IsList(arg) ? "Vector" : "", Variable(arg.name, kReserved)),
        {fmt::format("op.{}{}()", Identifier(arg.name), hides ? "_" : "")}, ";");
  }
  return code;
}

// Ruby, whose names are those of bindings/ruby/package/wrapper.rb

bool NeedsGraph(const OpType& op) {
  const auto is_ref = [](const OpDef::Arg& arg) { return arg.is_ref; };
  constexpr Role kRoles[] = {Role::kSwitch,        Role::kMerge,    Role::kEnter,  Role::kExit,
                             Role::kNextIteration, Role::kLoopCond, Role::kTrigger};
  return std::ranges::count(kRoles, op.role) > 0 ||
         (op.role == Role::kPlaceholder && op.def.input_arg.empty()) ||
         std::ranges::any_of(op.def.input_arg, is_ref) ||
         std::ranges::any_of(op.def.output_arg, is_ref);
}

std::string Ruby(const OpDef& op) {
  static const std::map<std::string_view, std::string> kRespelled = {
      {"AdjustContrastv2", "adjust_contrast_v2"},
      {"Recv", "recv_tensor"},
      {"Send", "send_tensor"},
      {"StringNGrams", "string_ngrams"},
      {"TFRecordDataset", "tf_record_dataset"}};
  const auto variable = [](std::string_view name) {
    return Variable(name, "begin case else end for if in next then until while");
  };
  const Notation notation = {.dtype_prefix = ":", .unknown_shape = ":unknown"};
  Strings arguments, outputs;
  for (const OpDef::Arg& arg : op.input_arg) arguments.push_back(variable(arg.name));
  for (const OpDef::Arg& arg : op.output_arg) outputs.push_back(variable(arg.name));
  for (const OpDef::Attr* attr : SettableAttrs(op)) {
    std::string keyword = variable(attr->name);
    if (std::ranges::count(op.input_arg, keyword, &OpDef::Arg::name) > 0) keyword += '_';
    arguments.push_back(keyword + ": " +
                        (attr->default_value ? Literal(*attr->default_value, notation) : keyword));
  }
  const auto respelled = kRespelled.find(op.name);
  const std::string method = respelled == kRespelled.end() ? SnakeCase(op.name) : respelled->second;
  return Assignment(outputs.empty() ? "" : Wrapped("", outputs, ""), "Tf." + method + '(',
                    arguments, ")");
}

// Octave

std::string InOctave(std::string_view name) {
  return Variable(name, "case do else end for function g if switch until while");
}

// The expression for the length of a list of outputs.
std::string LengthInOctave(const OpDef& op, const OpDef::Arg& list) {
  const std::string& name = list.number_attr.empty() ? list.type_list_attr : list.number_attr;
  if (const OpDef::Arg* input = InputBehind(op, name))
    return fmt::format("numel({})", InOctave(input->name));
  const OpDef::Attr& attr = *std::ranges::find(op.attr, name, &OpDef::Attr::name);
  if (const AttrValue* value = attr.default_value.get())
    return fmt::to_string(value->i.value_or(ListLength(*value)));
  return attr.type == "int" ? InOctave(name) : fmt::format("numel({})", InOctave(name));
}

std::string Octave(const OpDef& op) {
  constexpr std::string_view kBreak = " ...\n";
  Strings arguments = {Quoted(op.name)}, outputs;
  for (const OpDef::Arg& arg : op.input_arg)
    arguments.push_back((arguments.size() == 1 ? "{" : "") + InOctave(arg.name));
  op.input_arg.empty() ? arguments.emplace_back("{}") : arguments.back() += '}';
  for (const OpDef::Attr* attr : SettableAttrs(op)) {
    Notation notation = {.dtype_prefix = "\"TF_", .unknown_shape = "NaN"};
    if (attr->type != "list(int)") notation.open = "{", notation.close = "}";
    arguments.push_back(
        Quoted(attr->name) + ", " +
        (attr->default_value ? Literal(*attr->default_value, notation) : InOctave(attr->name)));
  }
  for (const OpDef::Arg& arg : op.output_arg)
    outputs.push_back(InOctave(arg.name) +
                      (IsList(arg) ? "{1:" + LengthInOctave(op, arg) + '}' : ""));
  if (outputs.empty()) outputs = {"target"};
  const bool is_one = outputs.size() == 1 && !outputs[0].ends_with('}');
  return Assignment(Wrapped(is_one ? "" : "[", outputs, is_one ? "" : "]", ", ", kBreak),
                    "g.addOperation (", arguments, ");", kBreak);
}

}  // namespace

std::vector<CallText> CallsOf(const OpType& op) {
  const OpDef& def = op.def;
  const bool lists_functions = std::ranges::count(def.attr, "list(func)", &OpDef::Attr::type) > 0;
  return {
      {"C", "c", C(def)},
      {"C++", "cpp", Cpp(def)},
      NeedsGraph(op) ? CallText{"Ruby", "", "", "It needs a graph, and the gem builds none."}
                     : CallText{"Ruby", "ruby", Ruby(def)},
      lists_functions ? CallText{"Octave", "", "", "The package cannot set a list of functions."}
                      : CallText{"Octave", "octave", Octave(def)},
      {"Java", "java", Java(def)},
  };
}
}  // namespace runnel::doc
