#include "gradients/gradients.h"

#include <algorithm>

#include "gradients/backpropagate.h"
#include "runnel/training.h"
#include "runtime/graph_variables.h"

namespace runnel {
namespace {

std::vector<Port> PortsOf(const OutputList& outputs) {
  std::vector<Port> ports;
  for (const Output& output : outputs) ports.push_back(output.port());
  return ports;
}

}  // namespace

Status AddSymbolicGradients(const Scope& scope, const OutputList& outputs, const OutputList& inputs,
                            const OutputList& grad_inputs, OutputList* grad_outputs) {
  RUNNEL_RETURN_IF_ERROR(scope.status());
  return Catching([&] {
    OutputList& result = Required(grad_outputs, "grad_outputs");
    const std::vector<Port> gradients =
        AddGradients(*scope.graph(), PortsOf(outputs), PortsOf(inputs), PortsOf(grad_inputs),
                     scope.GetUniqueNameForOp("gradients"));
    result = OutputList(gradients.begin(), gradients.end());
  });
}

Status AddSymbolicGradients(const Scope& scope, const OutputList& outputs, const OutputList& inputs,
                            OutputList* grad_outputs) {
  return AddSymbolicGradients(scope, outputs, inputs, {}, grad_outputs);
}

Output FindOutput(const Scope& scope, const std::string& name) {
  Port port;
  scope.UpdateStatus(Catching([&] {
    const auto lock = scope.graph()->Lock();
    port = scope.graph()->nodes().GetPort(name, Code::kNotFound);
  }));
  return Output(port);
}

OutputList VariablesBehind(const Output& output) {
  OutputList variables;
  if (output.node() == nullptr) return variables;
  for (const Node* node : Ancestors({&output.port(), 1})) {
    if (DeclaresVariable(*node) && IsDifferentiable(DTypeOfVariable(*node)) &&
        !IsHandle(DTypeOfVariable(*node)))
      variables.emplace_back(node);
  }
  std::ranges::sort(variables, {}, [](const Output& variable) { return variable.node()->id; });
  return variables;
}

}  // namespace runnel
