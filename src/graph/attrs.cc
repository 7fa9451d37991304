#include "graph/attrs.h"

#include <fmt/format.h>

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

template <class T>
void CheckAllowed(const std::string& name, const std::optional<T>& one, const std::vector<T>& many,
                  const std::vector<T>& allowed) {
  const auto check = [&](const T& value) {
    if (std::ranges::count(allowed, value) > 0) return;
    Fail(Code::kInvalidArgument, "the attribute '{}' cannot be {}; it must be one of {}", name,
         value, fmt::join(allowed, ", "));
  };
  if (one) check(*one);
  std::ranges::for_each(many, check);
}

void CheckLimits(const OpDef::Attr& attr, const AttrValue& value) {
  const AttrValue::List& list = ListOf(value);
  if (attr.allowed_values) {
    CheckAllowed(attr.name, value.type, list.type, ListOf(*attr.allowed_values).type);
    CheckAllowed(attr.name, value.s, list.s, ListOf(*attr.allowed_values).s);
  }
  if (!attr.has_minimum) return;
  const int64_t size = value.i.value_or(ListLength(value));
  Require(size >= attr.minimum, "expected {}the attribute '{}' to be at least {}, got {}",
          value.i ? "" : "the length of ", attr.name, attr.minimum, size);
}

}  // namespace

NamedAttr::NamedAttr(std::string_view name, AttrValue any)
    : MapEntry{{}, std::string(name), std::move(any)} {}
NamedAttr::NamedAttr(std::string_view name, const Shape& shape)
    : MapEntry{{}, std::string(name), {}} {
  Present(value.shape) = ToProto(shape);
}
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

Attrs Attrs::Owning(Map<AttrValue> map) {
  Attrs attrs;
  attrs.map_ = std::make_shared<const Map<AttrValue>>(std::move(map));
  return attrs;
}

Attrs Attrs::With(std::initializer_list<NamedAttr> changes) const {
  Map<AttrValue> changed = map();
  for (const NamedAttr& change : changes) {
    std::erase_if(changed, [&](const auto& entry) { return entry.key == change.key; });
    changed.push_back(change);
  }
  return Owning(std::move(changed));
}

const Map<AttrValue>& Attrs::map() const {
  static const Map<AttrValue> empty;
  return map_ ? *map_ : empty;
}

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

int64_t ListLength(const AttrValue& value) {
  const AttrValue::List& l = ListOf(value);
  return static_cast<int64_t>(l.s.size() + l.i.size() + l.f.size() + l.b.size() + l.type.size() +
                              l.shape.size() + l.tensor.size() + l.func.size());
}

void CheckAttrs(const OpDef& def, const Attrs& attrs) {
  for (const OpDef::Attr& attr : def.attr) {
    const AttrValue& value = attrs.Get(def, attr.name);
    const std::string_view kind = KindOf(value);
    Require(kind == attr.type || (kind == "empty" && attr.type.starts_with("list(")),
            "expected the attribute '{}' to be {}, but it is {}", attr.name, attr.type, kind);
    CheckLimits(attr, value);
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
