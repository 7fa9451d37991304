#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>
#include <vector>

#include "format/graph_def.h"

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
  // Refers to `map`, which must outlive every copy.
  explicit Attrs(const Map<AttrValue>& map) : map_(std::shared_ptr<void>(), &map) {}

  static Attrs Owning(Map<AttrValue> map);

  // These attributes, with some added or replaced.
  Attrs With(std::initializer_list<NamedAttr> changes) const;
  const Map<AttrValue>& map() const;

  // The attribute, or else its default in `def`. Throws if there is neither.
  const AttrValue& Get(const OpDef& def, std::string_view name) const;

  // Equal sets compare equal unless they hold separately stored shapes, tensors or functions.
  bool SameAs(const Attrs& other) const;
  size_t Hash() const;

 private:
  std::shared_ptr<const Map<AttrValue>> map_;
};

// The list that `value` holds, or an empty one.
const AttrValue::List& ListOf(const AttrValue& value);

int64_t ListLength(const AttrValue& value);

// Throws unless every attribute of `def` is given, or has a default, and is as `def` declares it.
void CheckAttrs(const OpDef& def, const Attrs& attrs);

// Appends the dtype of each tensor that `arg` stands for.
void AppendDTypes(const OpDef& def, const OpDef::Arg& arg, const Attrs& attrs,
                  std::vector<DType>& dtypes);

}  // namespace runnel
