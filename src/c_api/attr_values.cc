#include "c_api/attr_values.h"

#include "format/codec.h"
#include "graph/signature.h"

namespace runnel {

AttrValue MakeList(int count, FunctionRef<AttrValue(int)> element) {
  AttrValue list;
  Present(list.list);
  for (int i = 0; i < count; ++i) AppendToList(element(i), &list);
  return list;
}

AttrValue StringListValue(const void* const* values, const size_t* lengths, int count) {
  Items(values, count, "values");
  Items(lengths, count, "lengths");
  return MakeList(count, [&](int i) { return ValueOf(Bytes(values[i], lengths[i])); });
}

AttrValue ShapeListValue(const int64_t* const* dims, const int* num_dims, int count) {
  Items(dims, count, "dims");
  Items(num_dims, count, "num_dims");
  return MakeList(count, [&](int i) { return ValueOf(ToShape(dims[i], num_dims[i])); });
}

AttrValue FunctionValue(const char* name, size_t length) {
  return ValueOf(NameAttrList{.name = std::string(Bytes(name, length))});
}

AttrValue ParsedValue(const void* proto, size_t length) {
  return Decode<AttrValue>(Bytes(proto, length), Code::kInvalidArgument, "the AttrValue");
}

TF_AttrType ToAttrType(std::string_view kind) {
  constexpr std::string_view kKinds[] = {"string", "int",    "float",       "bool", "type",
                                         "shape",  "tensor", "placeholder", "func"};
  kind = ElementKind(kind);
  const auto* found = std::ranges::find(kKinds, kind);
  Require(found != std::end(kKinds), "the attribute is {}, of no known kind", kind);
  return static_cast<TF_AttrType>(found - kKinds);
}

}  // namespace runnel
