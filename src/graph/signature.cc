#include "graph/signature.h"

#include <algorithm>

#include "format/text_scanner.h"

namespace runnel {
namespace {

std::vector<OpDef::Arg> ParseArgs(TextScanner& scanner) {
  std::vector<OpDef::Arg> args;
  scanner.Expect('(');
  for (; !scanner.Accept(')'); scanner.Accept(',')) {
    OpDef::Arg& arg = args.emplace_back();
    arg.name = scanner.Word();
    scanner.Expect(':');
    arg.is_ref = scanner.Accept('&');
    std::string_view type = scanner.Word();
    if (scanner.Accept('*')) arg.number_attr = std::exchange(type, scanner.Word());
    arg.type = DTypeNamed(type);
    if (arg.type == DType::kInvalid) arg.type_attr = type;
  }
  return args;
}

AttrValue ParseDefault(TextScanner& scanner, std::string_view kind) {
  AttrValue value;
  const auto integer = [&] { return static_cast<int64_t>(scanner.Integer(scanner.Word())); };
  if (kind == "int") value.i = integer();
  if (kind == "float") value.f = static_cast<float>(scanner.Real(scanner.Word()));
  if (kind == "bool") value.b = scanner.Word() == "true";
  if (kind == "type") value.type = DTypeNamed(scanner.Word());
  if (kind == "string") value.s = scanner.String();
  if (kind == "shape") Present(value.shape).unknown_rank = scanner.Word() == "unknown";
  if (kind.starts_with("list")) {
    AttrValue::List& list = Present(value.list);
    scanner.Expect('[');
    for (; !scanner.Accept(']'); scanner.Accept(',')) list.i.push_back(integer());
  }
  return value;
}

OpDef::Attr ParseAttr(TextScanner& scanner) {
  OpDef::Attr attr;
  attr.name = scanner.Word();
  scanner.Expect(':');
  attr.type = scanner.Word();
  if (scanner.Accept('(')) {
    attr.type += fmt::format("({})", scanner.Word());
    scanner.Expect(')');
  }
  if (scanner.Accept('=')) Present(attr.default_value) = ParseDefault(scanner, attr.type);
  return attr;
}

// Declares the attribute unless it is declared, and returns its kind.
std::string Declare(OpDef& def, const std::string& name, const char* kind) {
  const auto found = std::ranges::find(def.attr, name, &OpDef::Attr::name);
  if (found != def.attr.end()) return found->type;
  def.attr.push_back({.name = name, .type = kind});
  return kind;
}

}  // namespace

OpDef ParseSignature(std::string_view signature) {
  TextScanner scanner(signature, Code::kInternal, signature);
  OpDef def;
  def.name = scanner.Word();
  def.input_arg = ParseArgs(scanner);
  if (scanner.Accept('-')) {
    scanner.Expect('>');
    def.output_arg = ParseArgs(scanner);
  }
  if (scanner.Accept('{')) {
    for (; !scanner.Accept('}'); scanner.Accept(',')) def.attr.push_back(ParseAttr(scanner));
  }
  if (!scanner.AtEnd()) scanner.Fail("expected the end");
  for (auto* args : {&def.input_arg, &def.output_arg}) {
    for (OpDef::Arg& arg : *args) {
      if (!arg.number_attr.empty()) Declare(def, arg.number_attr, "int");
      if (!arg.type_attr.empty() && Declare(def, arg.type_attr, "type") == "list(type)") {
        std::swap(arg.type_attr, arg.type_list_attr);
      }
    }
  }
  return def;
}

}  // namespace runnel
