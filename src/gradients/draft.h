// What backpropagation works on: the nodes of a graph or a function as calls, beside the calls that
// gradients add. Nothing is folded or lowered, so whatever is needed can be written back as nodes.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "compile/frames.h"
#include "graph/builder.h"
#include "graph/function_library.h"

namespace runnel {

// What the drafts of one differentiation share.
struct Differentiation {
  // One of the graph's functions, or of the new ones.
  const Function& Instantiate(const NameAttrList& callee) const {
    return (new_functions.FindSignature(callee.name) ? new_functions : library)
        .Instantiate(callee.name, callee.attr);
  }

  const FunctionLibrary& library;
  std::string prefix;  // Of the new nodes' names.
  FunctionLibrary new_functions = {};
  Environment environment = Environment();
  int depth = 0;  // Of the functions that are being differentiated.
};

// A node, a whole loop of them as one While, or a node to be. Only the first has an `origin`.
struct DraftCall : Call {
  std::vector<DraftCall*> controls;
  // The number of Switch nodes before it that no Merge has closed. Unless 0, it may be dead.
  int branch_depth = 0;
  bool loaded = false;  // It is part of what is differentiated.
  // For a loop of nodes, until ConvertFrame() has given the While its functions.
  std::shared_ptr<const Frame> frame;
  bool changed = false;  // It no longer says what its origin does.

  bool stateful() const { return op->Has(kStateful); }
};

// Null for a parameter.
inline DraftCall* ProducerOf(const Value* value) {
  return static_cast<DraftCall*>(value->producer);
}

class Draft : public Builder {
 public:
  // `nodes` are those that it may load.
  Draft(Differentiation& shared, const NodeSet& nodes) : shared_(shared), nodes_(nodes) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  Differentiation& shared() const { return shared_; }
  const NodeSet& nodes() const { return nodes_; }
  // Each comes after those whose outputs it had as inputs when it was added.
  std::deque<DraftCall>& calls() { return calls_; }

  Value* Parameter(DType dtype, const Shape& shape = Shape::Unknown());
  Value* ParameterLike(const Value* like) { return Parameter(like->dtype, like->shape); }
  // Makes `value` stand for the outputs of a node that is not loaded.
  void Bind(const Node& node, Value* value) { bound_[&node] = value; }
  // Adds calls for the items, in their order. A reference counts as its value.
  void Load(std::span<const Item> items);
  // Of a node that has been loaded or bound; for the latter, there is no call.
  DraftCall* CallOf(const Node* node) const;
  Value* ValueOf(const Port& port);
  // Loads the tensor "node:1" if it has to.
  Value* ValueNamed(const std::string& tensor);

  // Changes a call, whose outputs stay as they are. Returns any further ones that it now has.
  Values Rewrite(DraftCall& call, Values inputs, const Attrs& attrs);

  // Counts and types that follow from the inputs are filled in, and undeclared attributes dropped.
  Values Emit(std::string_view op, Values inputs, Attrs attrs = {}, std::any payload = {}) override;
  Value* Constant(const Tensor& tensor) override { return Constant(ToProto(tensor)); }
  Value* Constant(const TensorProto& proto) override;
  Knowledge Assume(Variable& /*variable*/) override { return {}; }
  std::span<Call* const> History(const Value* /*handle*/) const override { return {}; }

  // Zeros in the shape of a tensor, a list, or the variable that a handle of `dtype` refers to.
  Value* Zeros(Value* like, DType dtype);

 private:
  DraftCall& Add(const OpType& op, Values inputs, Attrs attrs);
  void AddOutputs(DraftCall& call, std::span<const DType> dtypes);
  void Follow(DraftCall& call, std::span<const Node* const> controls) const;
  void LoadNode(const Node& node);
  void LoadFrame(const std::shared_ptr<const Frame>& frame);

  Differentiation& shared_;
  const NodeSet& nodes_;
  Block storage_;
  std::deque<DraftCall> calls_;
  std::unordered_map<const Node*, DraftCall*> loaded_;
  std::unordered_map<const Node*, Value*> bound_;
  std::map<std::string, Value*> constants_;
};

// The Enter nodes whose values the loop does not carry. Its While takes them last.
std::vector<const Node*> ConstantsOf(const Frame& frame);
// Makes the While of a loop of nodes one that can be written, and that takes the loop's place.
void ConvertFrame(Draft& draft, DraftCall& call);

// The call of an op that Runnel lacks has this in its place.
const OpType& MissingOp();

std::vector<DType> DTypesOf(const Values& values);
// For attributes that name functions.
NamedAttr FunctionAttr(std::string_view name, NameAttrList function);
NamedAttr FunctionAttr(std::string_view name, std::vector<NameAttrList> functions);

}  // namespace runnel
