#include "runtime/graph_variables.h"

#include "graph/call.h"
#include "runnel/function_runtime.h"
#include "runnel/saving.h"

namespace runnel {
namespace {

std::shared_ptr<Variable> VariableOf(const Session& session, const Node& node) {
  const std::string shared_name = node.attr("shared_name").s.value_or("");
  const std::string& name = shared_name.empty() ? node.name() : shared_name;
  return session.functions().environment().resources.Get<Variable>(
      node.attr("container").s.value_or(""), name, name);
}

std::vector<const Node*> VariablesOf(Session* session) {
  const std::shared_ptr<Graph>& graph = Required(session, "session").graph();
  std::vector<const Node*> nodes;
  for (int id = 0; graph && id < graph->num_nodes(); ++id) {
    if (const Node* node = graph->FindNodeId(id); DeclaresVariable(*node)) nodes.push_back(node);
  }
  if (nodes.empty()) Fail(Code::kFailedPrecondition, "the session's graph has no variables");
  return nodes;
}

}  // namespace

bool DeclaresVariable(const Node& node) {
  return node.def.op == "VarHandleOp" || node.def.op == "VariableV2" || node.def.op == "Variable";
}

std::vector<SavedTensor> ValuesOfVariables(const Session& session,
                                           std::span<const Node* const> nodes) {
  std::vector<SavedTensor> values;
  for (const Node* node : nodes)
    values.push_back({node->name(), VariableOf(session, *node)->Read(DTypeOfVariable(*node))});
  return values;
}

Status SaveCheckpoint(Session* session, const std::string& prefix) {
  return Catching([&] {
    const std::vector<const Node*> nodes = VariablesOf(session);
    WriteCheckpoint(prefix, ValuesOfVariables(*session, nodes));
  });
}

Status RestoreCheckpoint(Session* session, const std::string& prefix) {
  return Catching([&] {
    const std::vector<const Node*> nodes = VariablesOf(session);
    const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(prefix);
    std::vector<Tensor> values;
    for (const Node* node : nodes) {
      const Tensor& value =
          values.emplace_back(checkpoint->Read(node->name(), DTypeOfVariable(*node)));
      const Shape declared = ToShape(*node->attr("shape").shape);
      // To the oldest op, no dimensions meant any.
      const bool any = node->def.op == "Variable" && declared.rank() == 0;
      Require(any || declared.CompatibleWith(value.shape()),
              "the variable '{}' has the shape {}, but the checkpoint '{}' has {}", node->name(),
              declared, prefix, value.shape());
    }
    for (size_t i = 0; i < nodes.size(); ++i) VariableOf(*session, *nodes[i])->Assign(values[i]);
  });
}

}  // namespace runnel
