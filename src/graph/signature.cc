#include "graph/signature.h"

#include <algorithm>

#include "core/dtype.h"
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

constexpr std::pair<std::string_view, std::string_view> kGroups[] = {
    {"floats", "float16|bfloat16|float32|float64"},
    {"complexes", "complex64|complex128"},
    {"indices", "int32|int64"},
    {"signed", "int8|int16|indices"},
    {"unsigned", "uint8|uint16|uint32|uint64"},
    {"ints", "signed|unsigned"},
    {"quantized", "qint8|quint8|qint16|quint16|qint32"},
    {"reals", "floats|ints"},
    {"numbers", "reals|complexes|quantized"},
};
constexpr std::string_view kKinds[] = {"string", "int",   "float",  "bool",
                                       "type",   "shape", "tensor", "func"};

// `first` is the word that the scanner has just given.
void ParseDTypes(TextScanner& scanner, std::string_view first, std::vector<DType>& dtypes) {
  for (std::string_view word = first;; word = scanner.Word()) {
    const auto* group = std::ranges::find(kGroups, word, [](const auto& g) { return g.first; });
    if (group != std::end(kGroups)) {
      TextScanner members(group->second, Code::kInternal, word);
      ParseDTypes(members, members.Word(), dtypes);
    } else if (dtypes.emplace_back(DTypeNamed(word)) == DType::kInvalid) {
      scanner.Fail("expected a dtype");
    }
    if (!scanner.Accept('|')) return;
  }
}

// Returns the kind, and notes the values that are allowed.
std::string ParseKind(TextScanner& scanner, OpDef::Attr& attr) {
  if (scanner.AtString()) {
    do {
      Present(Present(attr.allowed_values).list).s.push_back(scanner.String());
    } while (scanner.Accept('|'));
    return "string";
  }
  const std::string_view word = scanner.Word();
  if (word == "list") {
    scanner.Expect('(');
    const std::string kind = ParseKind(scanner, attr);
    scanner.Expect(')');
    return fmt::format("list({})", kind);
  }
  // "string" and "bool" are dtypes too; they are that only after the first of several.
  if (std::ranges::count(kKinds, word) > 0) return std::string(word);
  ParseDTypes(scanner, word, Present(Present(attr.allowed_values).list).type);
  return "type";
}

AttrValue ParseDefault(TextScanner& scanner, std::string_view kind) {
  AttrValue value;
  if (kind == "int") value.i = static_cast<int64_t>(scanner.Integer(scanner.Word()));
  if (kind == "float") value.f = static_cast<float>(scanner.Real(scanner.Word()));
  if (kind == "bool") value.b = scanner.Word() == "true";
  if (kind == "type") value.type = DTypeNamed(scanner.Word());
  if (kind == "string") value.s = scanner.String();
  if (kind == "shape") Present(value.shape).unknown_rank = scanner.Word() == "unknown";
  if (kind.starts_with("list(")) {
    AttrValue::List& list = Present(value.list);
    scanner.Expect('[');
    for (; !scanner.Accept(']'); scanner.Accept(',')) {
      const AttrValue element = ParseDefault(scanner, ElementKind(kind));
      if (element.i) list.i.push_back(*element.i);
      if (element.f) list.f.push_back(*element.f);
      if (element.type) list.type.push_back(*element.type);
    }
  }
  return value;
}

OpDef::Attr ParseAttr(TextScanner& scanner) {
  OpDef::Attr attr;
  attr.name = scanner.Word();
  scanner.Expect(':');
  attr.type = ParseKind(scanner, attr);
  attr.has_minimum = scanner.Accept('>');
  if (attr.has_minimum) {
    scanner.Expect('=');
    attr.minimum = static_cast<int64_t>(scanner.Integer(scanner.Word()));
  }
  if (scanner.Accept('=')) Present(attr.default_value) = ParseDefault(scanner, attr.type);
  return attr;
}

// Declares the attribute unless it is declared, and returns its kind.
std::string Declare(OpDef& def, const std::string& name, const std::string& kind) {
  const auto found = std::ranges::find(def.attr, name, &OpDef::Attr::name);
  if (found != def.attr.end()) return found->type;
  const bool count = kind == "int";
  def.attr.push_back({.name = name, .type = kind, .has_minimum = count, .minimum = count ? 1 : 0});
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
