// Attributes to and from C++ values.
#include <algorithm>

#include "graph/attrs.h"

namespace runnel {
namespace {

// Calls visit(single, repeated) for each kind, with the field of a value and that of a list.
void ForEachKind(auto& one, auto& list, const auto& visit) {
  visit(one.s, list.s);
  visit(one.i, list.i);
  visit(one.f, list.f);
  visit(one.b, list.b);
  visit(one.type, list.type);
  visit(one.shape, list.shape);
  visit(one.tensor, list.tensor);
  visit(one.func, list.func);
}

template <class Field, class T>
bool Take(const Field& field, T* out) {
  if (field) *out = *field;
  return static_cast<bool>(field);
}

}  // namespace

int64_t ListLength(const AttrValue& value) {
  int64_t length = 0;
  ForEachKind(value, ListOf(value), [&](auto&, auto& list) { length += std::ssize(list); });
  return length;
}

AttrValue ListElement(const AttrValue& list, int64_t index) {
  AttrValue element;
  ForEachKind(element, ListOf(list), [&](auto& one, auto& many) {
    if (index < std::ssize(many)) Present(one) = many[index];
  });
  return element;
}

void AppendToList(AttrValue element, AttrValue* list) {
  ForEachKind(element, Present(list->list), [](auto& one, auto& many) {
    if (one) many.push_back(*one);
  });
}

bool IsList(const AttrValue& value) { return value.list || KindOf(value) == "empty"; }

void SetAttrValue(std::string_view value, AttrValue* out) { out->s = value; }
void SetAttrValue(int64_t value, AttrValue* out) { out->i = value; }
void SetAttrValue(double value, AttrValue* out) { out->f = static_cast<float>(value); }
void SetAttrValue(bool value, AttrValue* out) { out->b = value; }
void SetAttrValue(DType value, AttrValue* out) { out->type = value; }
void SetAttrValue(const Shape& value, AttrValue* out) { Present(out->shape) = ToProto(value); }
void SetAttrValue(const TensorShapeProto& value, AttrValue* out) { Present(out->shape) = value; }
void SetAttrValue(const Tensor& value, AttrValue* out) { Present(out->tensor) = ToProto(value); }
void SetAttrValue(const TensorProto& value, AttrValue* out) { Present(out->tensor) = value; }
void SetAttrValue(const NameAttrList& value, AttrValue* out) { Present(out->func) = value; }

void SetAttr(Map<AttrValue>& attrs, std::string_view name, AttrValue value) {
  std::erase_if(attrs, [&](const auto& entry) { return entry.key == name; });
  attrs.push_back({{}, std::string(name), std::move(value)});
}

bool GetAttrValue(const AttrValue& value, std::string* out) { return Take(value.s, out); }
bool GetAttrValue(const AttrValue& value, int64_t* out) { return Take(value.i, out); }
bool GetAttrValue(const AttrValue& value, int32_t* out) {
  return std::in_range<int32_t>(value.i.value_or(0)) && Take(value.i, out);
}
bool GetAttrValue(const AttrValue& value, float* out) { return Take(value.f, out); }
bool GetAttrValue(const AttrValue& value, bool* out) { return Take(value.b, out); }
bool GetAttrValue(const AttrValue& value, DType* out) { return Take(value.type, out); }
bool GetAttrValue(const AttrValue& value, TensorShapeProto* out) { return Take(value.shape, out); }
bool GetAttrValue(const AttrValue& value, TensorProto* out) { return Take(value.tensor, out); }
bool GetAttrValue(const AttrValue& value, NameAttrList* out) { return Take(value.func, out); }
bool GetAttrValue(const AttrValue& value, Shape* out) {
  return value.shape && Catching([&] { *out = ToShape(*value.shape); }).ok();
}
bool GetAttrValue(const AttrValue& value, Tensor* out) {
  return value.tensor && Catching([&] { *out = ToTensor(*value.tensor).Copy(); }).ok();
}

Status AttrError(std::string_view name, const AttrValue* found) {
  if (found == nullptr) return {Code::kNotFound, fmt::format("there is no attribute '{}'", name)};
  return {Code::kInvalidArgument,
          fmt::format("the attribute '{}' is {}, and does not fit the type that was asked for",
                      name, KindOf(*found))};
}

}  // namespace runnel
