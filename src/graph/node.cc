#include "graph/node.h"

namespace runnel {

std::string Port::name() const { return fmt::format("{}:{}", node->name(), index); }

Shape Node::DeclaredShape(int output) const {
  const bool variable = op && inputs.empty() && output_types.size() == 1 && IsRef(output_types[0]);
  if (role() == Role::kPlaceholder || variable || def.op == "PlaceholderWithDefault") {
    return ToShape(*attr("shape").shape);
  }
  const AttrValue* recorded = Find(def.attr, "_output_shapes");
  if (recorded == nullptr || output >= std::ssize(ListOf(*recorded).shape)) return Shape::Unknown();
  return ToShape(recorded->list->shape[output]);
}

}  // namespace runnel
