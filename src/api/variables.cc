#include "runnel/variables.h"

#include <set>

#include "graph/graph.h"

namespace runnel {
namespace {

std::vector<Operation> Initializers(const Graph& graph, std::string_view collection) {
  const auto lock = graph.Lock();
  std::vector<Operation> found;
  for (int id = 0; id < graph.nodes().size(); ++id) {
    const AttrValue* mark = graph.nodes()[id].attrs().Find(kInitializes);
    if (mark && mark->s == collection) found.emplace_back(&graph.nodes()[id]);
  }
  return found;
}

Operation InitializerOf(const Scope& scope, std::string_view collection, std::string_view name) {
  return scope.WithControlDependencies(Initializers(*scope.graph(), collection))
      .AddOp("NoOp", {}, {}, name);
}

}  // namespace

Operation AddInitializer(const Scope& scope, const Output& variable, const Input& value,
                         std::string_view collection) {
  const std::string name = variable.node() ? variable.node()->name() : "";
  return scope.WithNoControlDependencies()
      .WithOpName(name.substr(name.rfind('/') + 1) + "/Assign")
      .AddOp(variable.type() == DT_RESOURCE ? "AssignVariableOp" : "Assign",
             {Input(variable), value}, {{kInitializes, std::string(collection)}});
}

OutputList GetCollection(const Graph& graph, std::string_view collection) {
  OutputList variables;
  std::set<Output> seen;  // A DistributedOptimizer adds a second initializer.
  for (const Operation& initializer : Initializers(graph, collection)) {
    if (seen.insert(initializer.input(0)).second) variables.push_back(initializer.input(0));
  }
  return variables;
}

Operation GlobalVariablesInitializer(const Scope& scope) {
  return InitializerOf(scope, kGlobalVariables, "init");
}

Operation LocalVariablesInitializer(const Scope& scope) {
  return InitializerOf(scope, kLocalVariables, "init_local");
}

ResourceVariable::ResourceVariable(const Scope& scope, const Input& initial_value,
                                   std::string_view collection)
    : dtype(RemoveRef(initial_value.data_type())) {
  const Shape shape = initial_value.node()
                          ? scope.ShapeOf(Output(initial_value.node(), initial_value.index()))
                          : initial_value.tensor().shape();
  scope.UpdateStatus(initial_value.status());
  handle = scope.WithNoControlDependencies()
               .AddOp("VarHandleOp", {}, {{"dtype", dtype}, {"shape", shape}}, "Variable")
               .output(0);
  initializer = AddInitializer(scope, handle, initial_value, collection);
}

Output ResourceVariable::Read(const Scope& scope) const {
  return scope.AddOp("ReadVariableOp", {Input(handle)}, {{"dtype", dtype}}).output(0);
}

Operation ResourceVariable::Assign(const Scope& scope, const Input& value) const {
  return scope.AddOp("AssignVariableOp", {Input(handle), value}, {{"dtype", dtype}});
}

Operation ResourceVariable::AssignAdd(const Scope& scope, const Input& value) const {
  return scope.AddOp("AssignAddVariableOp", {Input(handle), value}, {{"dtype", dtype}});
}

Operation ResourceVariable::AssignSub(const Scope& scope, const Input& value) const {
  return scope.AddOp("AssignSubVariableOp", {Input(handle), value}, {{"dtype", dtype}});
}

}  // namespace runnel
