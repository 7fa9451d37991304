#include "runnel/node.h"

#include "graph/attrs.h"
#include "graph/op.h"

namespace runnel {

std::string Port::name() const { return fmt::format("{}:{}", node->name(), index); }

Role Node::role() const { return op ? op->role : Role::kNone; }

NodeDef Node::FullDef() const {
  NodeDef full = def;
  if (op) AddDefaults(op->def, full.attr);
  return full;
}

// Only RefMerge takes a list of references.
bool Node::TakesReference(size_t input) const {
  if (role() == Role::kMerge) input = 0;
  return signature && input < signature->input_arg.size() && signature->input_arg[input].is_ref;
}

void Node::CheckInputTypes(std::span<const DType> dtypes) const {
  if (signature == nullptr) return;
  std::vector<DType> expected;
  expected.reserve(dtypes.size());
  for (const OpDef::Arg& arg : signature->input_arg)
    AppendDTypes(*signature, arg, attrs(), expected);
  Require(expected.size() == dtypes.size(), "expected {} inputs, got {}", expected.size(),
          dtypes.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    if (dtypes[i] == DType::kInvalid || dtypes[i] == expected[i] ||
        RemoveRef(dtypes[i]) == expected[i])
      continue;
    Fail(Code::kInvalidArgument, "expected input {} to be {}, but '{}' is {}", i, expected[i],
         i < inputs.size() ? inputs[i].name() : def.input[i], dtypes[i]);
  }
}

Shape Node::DeclaredShape(int output) const {
  const bool variable = op && inputs.empty() && output_types.size() == 1 && IsRef(output_types[0]);
  if (role() == Role::kPlaceholder || variable || def.op == "PlaceholderWithDefault" ||
      def.op == "AccumulateNV2") {
    const AttrValue& declared = attr("shape");
    return declared.shape ? ToShape(*declared.shape) : Shape::Unknown();
  }
  const AttrValue* recorded = Find(def.attr, "_output_shapes");
  if (recorded == nullptr || output >= std::ssize(ListOf(*recorded).shape)) return Shape::Unknown();
  return ToShape(recorded->list->shape[output]);
}

}  // namespace runnel
