#include "cli/model.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/failure.h"
#include "format/tensor_proto.h"
#include "runnel/saved_model.h"

namespace runnel::cli {
namespace {

Endpoints EndpointsOf(const Graph& graph, const Map<TensorInfo>& infos) {
  Endpoints endpoints;
  for (const auto& entry : infos) {
    const TensorInfo& info = entry.value;
    endpoints.push_back(
        {entry.key, info.name.empty() ? Port() : graph.nodes().GetPort(info.name, Code::kNotFound),
         RemoveRef(info.dtype),
         info.tensor_shape ? ToShape(*info.tensor_shape) : Shape::Unknown()});
  }
  std::ranges::sort(endpoints, {}, &Endpoint::name);
  return endpoints;
}

Interface BareInterface(const Graph& graph) {
  const NodeSet& nodes = graph.nodes();
  std::vector<bool> used(nodes.size());
  for (int id = 0; id < nodes.size(); ++id) {
    for (const Port& input : nodes[id].inputs) used[input.node->id] = true;
    for (const Node* control : nodes[id].controls) used[control->id] = true;
  }
  Interface interface;
  for (int id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    const Endpoint endpoint = {
        node.name(), {&node, 0}, RemoveRef(Port{&node, 0}.dtype()), node.DeclaredShape(0)};
    if (node.role() == Role::kPlaceholder || node.def.op == "PlaceholderWithDefault") {
      interface.inputs.push_back(endpoint);
    } else if (!used[id] && (node.signature == nullptr || !node.output_types.empty()) &&
               node.role() != Role::kExit) {
      interface.outputs.push_back(endpoint);
    }
  }
  return interface;
}

}  // namespace

Model::Model(const ModelArguments& arguments)
    : StoredModel(Blaming(Exit::kModel, [&] { return StoredModel(arguments); })) {
  Blaming(Exit::kModel, [&] { FindInterfaces(); });
}

void Model::FindInterfaces() {
  if (const std::optional<MetaGraphDef>& def = meta()) {
    for (const auto& [name, signature] : SignaturesOf(*def)) {
      interfaces_.push_back(
          {name, EndpointsOf(graph(), signature.inputs), EndpointsOf(graph(), signature.outputs)});
    }
  }
  if (interfaces_.empty()) interfaces_.push_back(BareInterface(graph()));
  for (Interface& interface : interfaces_) {
    for (Endpoint& input : interface.inputs)
      input.optional = input.port.node && input.port.node->role() != Role::kPlaceholder;
  }
}

const Interface& Model::InterfaceNamed(const std::string& name) const {
  if (name.empty() && interfaces_.size() == 1) return interfaces_[0];
  const std::string wanted = name.empty() ? "serving_default" : name;
  std::vector<std::string_view> names;
  for (const Interface& interface : interfaces_) {
    if (interface.name == wanted) return interface;
    if (!interface.name.empty()) names.emplace_back(interface.name);
  }
  if (names.empty())
    Fail(Code::kNotFound, "'{}' has no signatures; name its outputs with --fetch", path());
  Fail(Code::kNotFound, "'{}' has no signature '{}'. With --signature, choose from: {}{}", path(),
       wanted, fmt::join(names, ", "), Suggestion(name, names));
}

std::unique_ptr<Session> Model::Start(const SessionOptions& options) const {
  return Blaming(Exit::kModel, [&] { return StoredModel::Start(options); });
}

}  // namespace runnel::cli
