// Attributes from the arguments of C functions, for nodes and for eager ops alike.
#pragma once

#include "c_api/handles.h"

namespace runnel {

template <class T>
AttrValue ValueOf(const T& value) {
  AttrValue converted;
  SetAttrValue(value, &converted);
  return converted;
}
inline AttrValue ValueOf(unsigned char value) { return ValueOf(value != 0); }
inline AttrValue ValueOf(TF_DataType value) { return ValueOf(ToDType(value)); }
inline AttrValue ValueOf(TF_Tensor* value) { return ValueOf(Required(value, "value").tensor); }

// The list of element(i).
AttrValue MakeList(int count, FunctionRef<AttrValue(int)> element);

template <class T>
AttrValue ListValue(const T* values, int count) {
  const std::span<const T> items = Items(values, count, "values");
  return MakeList(count, [&](int i) { return ValueOf(items[i]); });
}
AttrValue StringListValue(const void* const* values, const size_t* lengths, int count);
AttrValue ShapeListValue(const int64_t* const* dims, const int* num_dims, int count);
AttrValue FunctionValue(const char* name, size_t length);
AttrValue ParsedValue(const void* proto, size_t length);

// From a kind such as "list(int)".
TF_AttrType ToAttrType(std::string_view kind);

}  // namespace runnel
