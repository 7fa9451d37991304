#include "cli/doc/spelling.h"

#include <fmt/format.h>

#include "cli/doc/text.h"
#include "format/letter_case.h"
#include "runnel/attrs.h"

namespace runnel::doc {
namespace {

// With the indent of a terminal's page, it fits in 80 columns.
constexpr size_t kWidth = 76;

std::string DTypeLiteral(DType dtype, std::string_view prefix) {
  std::string name = ToString(dtype);
  if (prefix.ends_with('_')) {
    if (dtype == DType::kHalf) name = "half";
    if (dtype == DType::kFloat) name = "float";
    if (dtype == DType::kDouble) name = "double";
    for (char& c : name) c = static_cast<char>(std::toupper(c));
  }
  return fmt::format("{}{}{}", prefix, name, prefix.starts_with('"') ? "\"" : "");
}

}  // namespace

std::string Literal(const AttrValue& value, const Notation& notation) {
  if (value.s) return fmt::format("{:?}", *value.s);
  if (value.i) return fmt::format("{}", *value.i);
  if (value.f) {
    const std::string digits = fmt::format("{}", *value.f);
    const bool is_whole = digits.find_first_of(".e") == std::string::npos;
    return fmt::format("{}{}{}", digits, is_whole ? ".0" : "", notation.float_suffix);
  }
  if (value.b) return std::string(*value.b ? notation.yes : notation.no);
  if (value.type) return DTypeLiteral(*value.type, notation.dtype_prefix);
  // A signature has no other default shapes.
  if (value.shape)
    return std::string(value.shape->unknown_rank ? notation.unknown_shape : notation.scalar_shape);
  std::vector<std::string> items;
  for (int64_t i = 0; i < ListLength(value); ++i)
    items.push_back(Literal(ListElement(value, i), notation));
  return fmt::format("{}{}{}", notation.open, fmt::join(items, ", "), notation.close);
}

std::string SnakeCase(std::string_view name) {
  const auto at = [&](size_t i) { return i < name.size() ? name[i] : '\0'; };
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    const char before = at(i - 1), c = at(i), after = at(i + 1);
    const bool is_dimensions = c == 'D' && std::isdigit(before) && !std::islower(after);
    const bool ends_capitals = std::islower(after) || (c == 'V' && std::isdigit(after));
    const bool follows_dimensions = before == 'D' && std::isdigit(at(i - 2));
    if (std::isupper(c) && std::isalnum(before) && !is_dimensions &&
        (!std::isupper(before) || ends_capitals || follows_dimensions))
      result += '_';
    result += c;
  }
  return Lowercase(result);
}

std::string Variable(std::string_view name, std::string_view reserved) {
  const std::string variable = SnakeCase(name);
  return std::ranges::count(Split(reserved, " "), variable) > 0 ? variable + '_' : variable;
}

std::vector<const OpDef::Attr*> SettableAttrs(const OpDef& op) {
  std::vector<const OpDef::Attr*> attrs;
  for (const OpDef::Attr& attr : op.attr) {
    if (InputBehind(op, attr.name) == nullptr) attrs.push_back(&attr);
  }
  return attrs;
}

std::string Wrapped(const std::string& head, const std::vector<std::string>& items,
                    std::string_view tail, std::string_view separator,
                    std::string_view line_break) {
  std::string text = head;
  for (size_t i = 0; i < items.size(); ++i) {
    const size_t column = text.size() - (text.rfind('\n') + 1);
    const std::string item = items[i] + std::string(i + 1 < items.size() ? separator : tail);
    if (column + item.size() + line_break.size() - 1 > kWidth) {
      text.erase(text.find_last_not_of(' ') + 1);
      text.append(line_break).append("    ");
    }
    text += item;
  }
  return text.append(items.empty() ? tail : "") + '\n';
}

std::string Assignment(std::string targets, const std::string& callee,
                       const std::vector<std::string>& arguments, std::string_view tail,
                       std::string_view line_break) {
  if (targets.empty()) return Wrapped(callee, arguments, tail, ", ", line_break);
  targets.pop_back();
  std::string head = Wrapped(targets + " = ", {callee}, "", "", line_break);
  head.pop_back();
  return Wrapped(head, arguments, tail, ", ", line_break);
}

}  // namespace runnel::doc
