#include "runtime/graph_variables.h"

#include "compile/placement.h"
#include "graph/call.h"
#include "runnel/function_runtime.h"
#include "runnel/saving.h"
#include "runtime/plan_cache.h"
#include "runtime/run_scope.h"

namespace runnel {
namespace {

// Reads and writes a session's variables, on whichever tasks they are.
class Variables {
 public:
  explicit Variables(const Session& session)
      : session_(session),
        environment_(session.functions().environment()),
        placement_(environment_.devices) {}

  Tensor Read(const Node& node) {
    const std::optional<int> device = RemoteDevice(node);
    return device ? Access(node, *device, {}) : Local(node)->Read(DTypeOfVariable(node));
  }

  void Assign(const Node& node, const Tensor& value) {
    const std::optional<int> device = RemoteDevice(node);
    device ? void(Access(node, *device, value)) : Local(node)->Assign(value);
  }

 private:
  static std::string NameOf(const Node& node) {
    const std::string shared_name = node.attr("shared_name").s.value_or("");
    return shared_name.empty() ? node.name() : shared_name;
  }

  std::shared_ptr<Variable> Local(const Node& node) const {
    return environment_.resources.Get<Variable>(node.attr("container").s.value_or(""), NameOf(node),
                                                NameOf(node));
  }

  std::optional<int> RemoteDevice(const Node& node) {
    if (!environment_.job) return std::nullopt;
    const auto lock = session_.graph()->Lock();
    const int device =
        placement_.DeviceOf(session_.graph()->nodes(), node, environment_.devices.own());
    return environment_.devices.IsOwn(device) ? std::nullopt : std::optional(device);
  }

  // A step on that device, which assigns `value` if there is one, and else reads.
  Tensor Access(const Node& node, int device, const Tensor& value) const {
    const auto graph = std::make_shared<Graph>();
    const NamedAttr dtype("dtype", DTypeOfVariable(node));
    graph->Add({.name = "variable",
                .op = "VarHandleOp",
                .attr = {dtype, NamedAttr("shape", Shape::Unknown()),
                         NamedAttr("shared_name", NameOf(node)),
                         NamedAttr("container", node.attr("container"))}});
    Signature signature;
    std::vector<const Tensor*> feeds;
    if (value) {
      signature.feeds = {{&graph->Add({.name = "value", .op = "Placeholder", .attr = {dtype}})}};
      signature.targets = {&graph->Add({.name = "restore",
                                        .op = "AssignVariableOp",
                                        .input = {"variable", "value"},
                                        .attr = {dtype}})};
      feeds = {&value};
    } else {
      signature.fetches = {{&graph->Add(
          {.name = "save", .op = "ReadVariableOp", .input = {"variable"}, .attr = {dtype}})}};
    }
    Program program = ProgramOf(graph, std::move(signature));
    program.device = device;
    Tensor read;
    const RunScope scope({}, 1);
    PlanCache(std::move(program), environment_)
        .Run(feeds, Passing::kShare,
             [&](size_t /*index*/, Tensor&& result) { read = std::move(result); });
    return read;
  }

  const Session& session_;
  Environment& environment_;
  Placement placement_;
};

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
  Variables variables(session);
  for (const Node* node : nodes) values.push_back({node->name(), variables.Read(*node)});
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
    Variables variables(*session);
    for (size_t i = 0; i < nodes.size(); ++i) variables.Assign(*nodes[i], values[i]);
  });
}

}  // namespace runnel
