#include "graph/attrs.h"

#include <algorithm>

namespace runnel {
namespace {

// No real node has more inputs or outputs; a corrupt count is refused before it is allocated.
constexpr int64_t kMaxListLength = 1 << 20;

bool SameValue(const AttrValue& a, const AttrValue& b) {
  if (a.s != b.s || a.i != b.i || a.f != b.f || a.b != b.b || a.type != b.type ||
      a.shape != b.shape || a.tensor != b.tensor || a.func != b.func) {
    return false;
  }
  if (a.list == b.list) return true;
  const AttrValue::List& x = ListOf(a);
  const AttrValue::List& y = ListOf(b);
  return x.s == y.s && x.i == y.i && x.f == y.f && x.b == y.b && x.type == y.type &&
         x.shape.size() + x.tensor.size() + x.func.size() + y.shape.size() + y.tensor.size() +
                 y.func.size() ==
             0;
}

std::string_view KindOf(const AttrValue& value) {
  if (value.s) return "string";
  if (value.i) return "int";
  if (value.f) return "float";
  if (value.b) return "bool";
  if (value.type) return "type";
  if (value.shape) return "shape";
  if (value.tensor) return "tensor";
  if (value.func) return "func";
  if (value.placeholder) return "placeholder";
  const AttrValue::List& list = ListOf(value);
  if (!list.s.empty()) return "list(string)";
  if (!list.i.empty()) return "list(int)";
  if (!list.f.empty()) return "list(float)";
  if (!list.b.empty()) return "list(bool)";
  if (!list.type.empty()) return "list(type)";
  if (!list.shape.empty()) return "list(shape)";
  if (!list.tensor.empty()) return "list(tensor)";
  return list.func.empty() ? "empty" : "list(func)";
}

}  // namespace

NamedAttr::NamedAttr(std::string_view name, int64_t i) : MapEntry{{}, std::string(name), {}} {
  value.i = i;
}
NamedAttr::NamedAttr(std::string_view name, float f) : MapEntry{{}, std::string(name), {}} {
  value.f = f;
}
NamedAttr::NamedAttr(std::string_view name, bool b) : MapEntry{{}, std::string(name), {}} {
  value.b = b;
}
NamedAttr::NamedAttr(std::string_view name, DType type) : MapEntry{{}, std::string(name), {}} {
  value.type = type;
}
NamedAttr::NamedAttr(std::string_view name, std::string s) : MapEntry{{}, std::string(name), {}} {
  value.s = std::move(s);
}
NamedAttr::NamedAttr(std::string_view name, Ints list) : MapEntry{{}, std::string(name), {}} {
  Present(value.list).i = std::move(list);
}
NamedAttr::NamedAttr(std::string_view name, std::vector<DType> list)
    : MapEntry{{}, std::string(name), {}} {
  Present(value.list).type = std::move(list);
}

Attrs::Attrs(std::initializer_list<NamedAttr> attrs)
    : map_(std::make_shared<const Map<AttrValue>>(attrs.begin(), attrs.end())) {}

const AttrValue& Attrs::Get(const OpDef& def, std::string_view name) const {
  if (const AttrValue* value = map_ ? Find(*map_, name) : nullptr) return *value;
  const auto declared = std::ranges::find(def.attr, name, &OpDef::Attr::name);
  Require(declared != def.attr.end() && declared->default_value, "the attribute '{}' is missing",
          name);
  return *declared->default_value;
}

bool Attrs::SameAs(const Attrs& other) const {
  if (map_ == other.map_) return true;
  return map_ && other.map_ &&
         std::ranges::equal(*map_, *other.map_, [](const auto& a, const auto& b) {
           return a.key == b.key && SameValue(a.value, b.value);
         });
}

size_t Attrs::Hash() const {
  size_t hash = 0;
  if (map_) {
    for (const auto& entry : *map_) hash = hash * 31 + entry.value.i.value_or(0);
  }
  return hash;
}

const AttrValue::List& ListOf(const AttrValue& value) {
  static const AttrValue::List empty;
  return value.list ? *value.list : empty;
}

void CheckAttrs(const OpDef& def, const Attrs& attrs) {
  for (const OpDef::Attr& attr : def.attr) {
    const std::string_view kind = KindOf(attrs.Get(def, attr.name));
    Require(kind == attr.type || (kind == "empty" && attr.type.starts_with("list(")),
            "expected the attribute '{}' to be {}, but it is {}", attr.name, attr.type, kind);
  }
}

void AppendDTypes(const OpDef& def, const OpDef::Arg& arg, const Attrs& attrs,
                  std::vector<DType>& dtypes) {
  const auto append = [&](DType dtype, int64_t count) {
    Require(ElementSize(dtype) > 0, "'{}' cannot have the type {}", arg.name, dtype);
    Require(count >= 0 && count <= kMaxListLength, "'{}' cannot be a list of {} tensors", arg.name,
            count);
    dtypes.insert(dtypes.end(), count, arg.is_ref ? AddRef(dtype) : dtype);
  };
  if (!arg.type_list_attr.empty()) {
    for (const DType dtype : ListOf(attrs.Get(def, arg.type_list_attr)).type)
      append(RemoveRef(dtype), 1);
    return;
  }
  append(RemoveRef(arg.type_attr.empty()
                       ? arg.type
                       : attrs.Get(def, arg.type_attr).type.value_or(DType::kInvalid)),
         arg.number_attr.empty() ? 1 : attrs.Get(def, arg.number_attr).i.value_or(-1));
}

}  // namespace runnel
