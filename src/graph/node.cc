#include "graph/node.h"

namespace runnel {

std::string Port::name() const { return fmt::format("{}:{}", node->name(), index); }

void Node::CheckInputTypes(std::span<const DType> dtypes) const {
  if (signature == nullptr) return;
  std::vector<DType> expected;
  for (const OpDef::Arg& arg : signature->input_arg)
    AppendDTypes(*signature, arg, attrs(), expected);
  Require(expected.size() == dtypes.size(), "expected {} inputs, got {}", expected.size(),
          dtypes.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    if (dtypes[i] == DType::kInvalid || dtypes[i] == expected[i] ||
        RemoveRef(dtypes[i]) == expected[i])
      continue;
    Fail(Code::kInvalidArgument, "expected input {} to be {}, but '{}' is {}", i, expected[i],
         inputs[i].name(), dtypes[i]);
  }
}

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
