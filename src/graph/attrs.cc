#include "graph/attrs.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/codec.h"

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

}  // namespace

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

namespace {

const MapEntry<AttrValue>* NextByName(const Map<AttrValue>& attrs,
                                      const MapEntry<AttrValue>* after) {
  const MapEntry<AttrValue>* next = nullptr;
  for (const auto& entry : attrs) {
    if ((!after || entry.key > after->key) && (!next || entry.key <= next->key)) next = &entry;
  }
  return next;
}

const AttrValue* DefaultOf(const OpDef& def, std::string_view name) {
  const auto declared = std::ranges::find(def.attr, name, &OpDef::Attr::name);
  return declared == def.attr.end() ? nullptr : declared->default_value.get();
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
  for (const NamedAttr& change : changes) SetAttr(changed, change.key, change.value);
  return Owning(std::move(changed));
}

const Map<AttrValue>& Attrs::map() const {
  static const Map<AttrValue> empty;
  return map_ ? *map_ : empty;
}

const AttrValue* Attrs::Find(std::string_view name) const {
  return map_ ? runnel::Find(*map_, name) : nullptr;
}

const AttrValue* Attrs::FindOrDefault(std::string_view name) const {
  const AttrValue* value = Find(name);
  return value || defaults_ == nullptr ? value : DefaultOf(*defaults_, name);
}

const AttrValue& Attrs::Get(const OpDef& def, std::string_view name) const {
  const AttrValue* value = Find(name);
  if (value == nullptr) value = DefaultOf(def, name);
  Require(value != nullptr, "the attribute '{}' is missing", name);
  return *value;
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

void InferAttrs(const OpDef& def, std::span<const DType> inputs, std::span<const int> lengths,
                Map<AttrValue>& attrs) {
  const auto infer = [&](const std::string& name, const auto& value) {
    if (!name.empty() && Find(attrs, name) == nullptr) attrs.emplace_back(NamedAttr(name, value));
  };
  for (size_t i = 0; i < def.input_arg.size(); ++i) {
    const OpDef::Arg& arg = def.input_arg[i];
    const std::string& counter = arg.number_attr.empty() ? arg.type_list_attr : arg.number_attr;
    int64_t length = std::ssize(inputs) - static_cast<int64_t>(def.input_arg.size() - i - 1);
    if (const AttrValue* given = Find(attrs, counter))
      length = given->i.value_or(ListLength(*given));
    if (i < lengths.size()) length = lengths[i];
    if (counter.empty()) length = 1;
    Require(length >= 0 && length <= std::ssize(inputs), "the input '{}' is missing", arg.name);
    if (!arg.number_attr.empty()) infer(arg.number_attr, length);
    if (length > 0) infer(arg.type_attr, RemoveRef(inputs[0]));
    if (!arg.type_list_attr.empty()) {
      std::vector<DType> dtypes(length);
      std::ranges::transform(inputs.first(length), dtypes.begin(), RemoveRef);
      infer(arg.type_list_attr, dtypes);
    }
    inputs = inputs.subspan(length);
  }
}

void AddDefaults(const OpDef& def, Map<AttrValue>& attrs) {
  for (const OpDef::Attr& attr : def.attr) {
    if (attr.default_value && Find(attrs, attr.name) == nullptr)
      attrs.push_back({{}, attr.name, *attr.default_value});
  }
}

void AppendKey(const Map<AttrValue>& attrs, std::string& key) {
  const auto append = [&](char kind, const auto& plain) {
    key.append(1, kind).append(reinterpret_cast<const char*>(&plain), sizeof plain);
  };
  // In the order of their names. There are few, and sorting a copy would allocate.
  for (const MapEntry<AttrValue>* last = nullptr; (last = NextByName(attrs, last)) != nullptr;) {
    const AttrValue& value = last->value;
    key.append(last->key.c_str(), last->key.size() + 1);
    if (value.type) {
      append('t', *value.type);
    } else if (value.b) {
      append('b', *value.b);
    } else if (value.i) {
      append('i', *value.i);
    } else {
      const std::string bytes = Encode(value);
      append('m', bytes.size());
      key += bytes;
    }
  }
}

int ArgLength(const OpDef& def, std::span<const OpDef::Arg> args, std::string_view name,
              const Attrs& attrs) {
  const auto arg = std::ranges::find(args, name, &OpDef::Arg::name);
  Require(arg != args.end(), "'{}' has no such argument as '{}'", def.name, name);
  if (!arg->type_list_attr.empty())
    return static_cast<int>(ListLength(attrs.Get(def, arg->type_list_attr)));
  return arg->number_attr.empty()
             ? 1
             : static_cast<int>(attrs.Get(def, arg->number_attr).i.value_or(0));
}

void CheckAttrs(const OpDef& def, const Attrs& attrs) {
  for (const OpDef::Attr& attr : def.attr) {
    if (attr.default_value && attrs.Find(attr.name) == nullptr) continue;
    const AttrValue& value = attrs.Get(def, attr.name);
    if (value.placeholder) continue;  // For a function's caller to fill in.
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
