// Setting and reading attributes. A value is a string, number, bool, DataType, TensorShape, Tensor
// or NameAttrList, one of their messages, or a list of any of these.
#pragma once

#include <initializer_list>
#include <memory>
#include <ranges>
#include <string_view>
#include <vector>

#include "runnel/graph_def.h"

namespace runnel {

// An attribute as code writes one: {"axis", 1}.
struct NamedAttr : MapEntry<AttrValue> {
  NamedAttr(std::string_view name, AttrValue any);
  NamedAttr(std::string_view name, const Shape& shape);
  NamedAttr(std::string_view name, int64_t i);
  NamedAttr(std::string_view name, int i) : NamedAttr(name, int64_t{i}) {}
  NamedAttr(std::string_view name, float f);
  NamedAttr(std::string_view name, bool b);
  NamedAttr(std::string_view name, DType type);
  NamedAttr(std::string_view name, std::string s);
  NamedAttr(std::string_view name, const char* s) : NamedAttr(name, std::string(s)) {}
  NamedAttr(std::string_view name, Ints list);
  NamedAttr(std::string_view name, std::vector<DType> list);
};

// An immutable set of attributes, cheap to copy.
class Attrs {
 public:
  Attrs() = default;
  Attrs(std::initializer_list<NamedAttr> attrs);
  // Refers to `map`, and to `defaults` unless that is null. Both must outlive every copy.
  explicit Attrs(const Map<AttrValue>& map, const OpDef* defaults = nullptr)
      : map_(std::shared_ptr<void>(), &map), defaults_(defaults) {}

  Attrs(const NodeDef& def) : Attrs(def.attr) {}
  static Attrs Owning(Map<AttrValue> map);

  // These attributes, with some added or replaced.
  Attrs With(std::initializer_list<NamedAttr> changes) const;
  const Map<AttrValue>& map() const;

  // Null if it was not given.
  const AttrValue* Find(std::string_view name) const;
  // Null if it was not given and these attributes know no default for it.
  const AttrValue* FindOrDefault(std::string_view name) const;
  // The attribute, or else its default in `def`. Throws if there is neither.
  const AttrValue& Get(const OpDef& def, std::string_view name) const;

  // Equal sets compare equal unless they hold separately stored shapes, tensors or functions.
  bool SameAs(const Attrs& other) const;
  size_t Hash() const;

 private:
  std::shared_ptr<const Map<AttrValue>> map_;
  const OpDef* defaults_ = nullptr;
};

using AttrSlice = Attrs;

// The list that `value` holds, or an empty one.
const AttrValue::List& ListOf(const AttrValue& value);

int64_t ListLength(const AttrValue& value);
AttrValue ListElement(const AttrValue& list, int64_t index);
void AppendToList(AttrValue element, AttrValue* list);

void SetAttrValue(std::string_view value, AttrValue* out);
void SetAttrValue(int64_t value, AttrValue* out);
void SetAttrValue(double value, AttrValue* out);
void SetAttrValue(bool value, AttrValue* out);
void SetAttrValue(DType value, AttrValue* out);
void SetAttrValue(const Shape& value, AttrValue* out);
void SetAttrValue(const TensorShapeProto& value, AttrValue* out);
void SetAttrValue(const Tensor& value, AttrValue* out);
void SetAttrValue(const TensorProto& value, AttrValue* out);
void SetAttrValue(const NameAttrList& value, AttrValue* out);
inline void SetAttrValue(const AttrValue& value, AttrValue* out) { *out = value; }
inline void SetAttrValue(const char* value, AttrValue* out) {
  SetAttrValue(std::string_view(value), out);
}
void SetAttrValue(std::integral auto value, AttrValue* out) {
  SetAttrValue(static_cast<int64_t>(value), out);
}
template <std::ranges::range List>
  requires(!std::convertible_to<List, std::string_view> && !std::derived_from<List, Shape>)
void SetAttrValue(const List& values, AttrValue* out) {
  Present(out->list);
  for (const std::ranges::range_value_t<List>& value : values) {
    AttrValue element;
    SetAttrValue(value, &element);
    AppendToList(std::move(element), out);
  }
}

// Replaces an attribute of the same name.
void SetAttr(Map<AttrValue>& attrs, std::string_view name, AttrValue value);

// Leaves an attribute of the same name as it is.
template <class T>
void AddNodeAttr(std::string_view name, const T& value, NodeDef* node) {
  if (Find(node->attr, name) == nullptr)
    SetAttrValue(value, &node->attr.emplace_back(NamedAttr(name, AttrValue())).value);
}
template <class T>
void AddNodeAttr(std::string_view name, std::initializer_list<T> values, NodeDef* node) {
  AddNodeAttr<std::initializer_list<T>>(name, values, node);
}

// False if the value is of another kind, or does not fit.
bool GetAttrValue(const AttrValue& value, std::string* out);
bool GetAttrValue(const AttrValue& value, int64_t* out);
bool GetAttrValue(const AttrValue& value, int32_t* out);
bool GetAttrValue(const AttrValue& value, float* out);
bool GetAttrValue(const AttrValue& value, bool* out);
bool GetAttrValue(const AttrValue& value, DType* out);
bool GetAttrValue(const AttrValue& value, Shape* out);
bool GetAttrValue(const AttrValue& value, TensorShapeProto* out);
bool GetAttrValue(const AttrValue& value, Tensor* out);
bool GetAttrValue(const AttrValue& value, TensorProto* out);
bool GetAttrValue(const AttrValue& value, NameAttrList* out);
bool IsList(const AttrValue& value);
template <class T>
bool GetAttrValue(const AttrValue& value, std::vector<T>* out) {
  std::vector<T> list;
  for (int64_t i = 0; i < ListLength(value); ++i) {
    T element = {};
    if (!GetAttrValue(ListElement(value, i), &element)) return false;
    list.push_back(std::move(element));
  }
  if (IsList(value)) *out = std::move(list);
  return IsList(value);
}

// The error for an attribute that could not be read: NOT_FOUND if `found` is null, and else
// INVALID_ARGUMENT.
Status AttrError(std::string_view name, const AttrValue* found);

template <class T>
Status GetNodeAttr(const AttrSlice& attrs, std::string_view name, T* value) {
  const AttrValue* found = attrs.FindOrDefault(name);
  return found && value && GetAttrValue(*found, value) ? Status() : AttrError(name, found);
}

}  // namespace runnel
