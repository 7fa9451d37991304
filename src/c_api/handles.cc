#include "c_api/handles.h"

namespace runnel {

Shape ToShape(const int64_t* dims, int num_dims) {
  if (num_dims < 0) return Shape::Unknown();
  const Shape shape = Items(dims, num_dims, "dims");
  Require(std::ranges::all_of(shape, [](int64_t dim) { return dim >= kUnknownDim; }),
          "the dimensions {} must be -1 or more", ListToString(shape.sizes()));
  return shape;
}

std::vector<Port> ToPorts(const TF_Output* outputs, int count, std::string_view name) {
  std::vector<Port> ports;
  for (const TF_Output output : Items(outputs, count, name)) ports.push_back(ToPort(output));
  return ports;
}

std::vector<const Node*> ToNodes(const TF_Operation* const* opers, int count,
                                 std::string_view name) {
  std::vector<const Node*> nodes;
  for (const TF_Operation* oper : Items(opers, count, name)) nodes.push_back(ToNode(oper));
  return nodes;
}

std::vector<std::string> ToStrings(const char* const* texts, int count, std::string_view name) {
  std::vector<std::string> strings;
  for (const char* text : Items(texts, count, name)) strings.emplace_back(Text(text, name));
  return strings;
}

}  // namespace runnel
