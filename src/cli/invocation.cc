#include "cli/invocation.h"

#include <filesystem>
#include <map>
#include <set>

#include "cli/failure.h"
#include "cli/input/open.h"

namespace runnel::cli {
namespace {

// One of `endpoints` by its own name, or else any tensor of the graph.
Endpoint Resolve(const Model& model, const Endpoints& endpoints, std::string_view kind,
                 const std::string& name) {
  std::vector<std::string_view> names;
  for (const Endpoint& endpoint : endpoints) {
    if (endpoint.name == name) return endpoint;
    names.emplace_back(endpoint.name);
  }
  try {
    const Port port = model.graph().nodes().GetPort(name, Code::kNotFound);
    const bool placeholder = port.node->role() == Role::kPlaceholder;
    return {name, port, RemoveRef(port.dtype()),
            placeholder ? port.node->DeclaredShape(0) : Shape::Unknown()};
  } catch (const Error& error) {
    const std::string suggestion = Suggestion(name, names);
    if (error.code() != Code::kNotFound || (suggestion.empty() && kind == "output")) throw;
    Fail(Code::kNotFound, "the model has no {} '{}'. Its {}s are: {}{}", kind, name, kind,
         NamesOf(endpoints), suggestion);
  }
}

Port PortOf(const Endpoint& endpoint) {
  if (endpoint.port.node == nullptr)
    Fail(Code::kUnimplemented, "'{}' is a sparse or composite tensor; name its parts instead",
         endpoint.name);
  return endpoint.port;
}

const Interface& ChooseInterface(const Model& model, const RunArguments& arguments) {
  const bool any = arguments.signature.empty() && !arguments.fetches.empty() &&
                   std::ranges::count(model.interfaces(), "serving_default", &Interface::name) == 0;
  return any ? model.interfaces()[0] : model.InterfaceNamed(arguments.signature);
}

// NAME and VALUE. An '=' within a path or JSON names nothing.
std::pair<std::string, std::string_view> SplitInput(const std::string& argument) {
  const size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || argument.find_first_of("[{\"") == 0 ||
      std::filesystem::exists(argument, ignored)) {
    return {"", argument};
  }
  return {argument.substr(0, equals), std::string_view(argument).substr(equals + 1)};
}

std::set<Port> PortsFedBy(const Sources& sources) {
  std::set<Port> fed;
  for (const auto& source : sources) {
    for (const Endpoint& input : source->inputs())
      Require(fed.insert(PortOf(input)).second, "the input '{}' is given twice", input.name);
  }
  return fed;
}

// The nodes that `outputs` are computed from, if these ports are fed.
std::set<const Node*> Needed(const Endpoints& outputs, const std::set<Port>& fed) {
  std::set<const Node*> needed;
  std::vector<Port> pending;
  for (const Endpoint& output : outputs) pending.push_back(output.port);
  while (!pending.empty()) {
    const Port port = pending.back();
    pending.pop_back();
    if (fed.contains(port) || !needed.insert(port.node).second) continue;
    pending.insert(pending.end(), port.node->inputs.begin(), port.node->inputs.end());
    for (const Node* control : port.node->controls) pending.push_back({control, 0});
  }
  return needed;
}

}  // namespace

Invocation::Invocation(const Model& model, const RunArguments& arguments)
    : model_(model), arguments_(arguments), interface_(Blaming(Exit::kUsage, [&]() -> auto& {
        return ChooseInterface(model, arguments);
      })) {
  Blaming(Exit::kUsage, [&] {
    if (arguments.fetches.empty()) outputs_ = interface_.outputs;
    for (const std::string& fetch : arguments.fetches) {
      if (std::ranges::count(outputs_, fetch, &Endpoint::name) == 0)
        outputs_.push_back(Resolve(model, interface_.outputs, "output", fetch));
    }
    Require(!outputs_.empty(), "the model has no outputs; name one with --fetch");
    for (const Endpoint& output : outputs_) PortOf(output);
  });
}

Endpoint Invocation::InputNamed(const std::string& name) const {
  return Blaming(Exit::kUsage, [&] { return Resolve(model_, interface_.inputs, "input", name); });
}

Sources Invocation::OpenInputs() const {
  std::map<std::string, std::vector<std::string_view>> values;
  for (const std::string& argument : arguments_.inputs) {
    const auto [name, value] = SplitInput(argument);
    values[name].push_back(value);
  }
  return Blaming(Exit::kInput, [&] {
    Sources sources;
    const auto open = [&](const std::string& name, const Endpoints& inputs) {
      std::ranges::move(OpenSources(values[name], inputs, arguments_.reading),
                        std::back_inserter(sources));
    };
    for (const auto& entry : values) {
      if (!entry.first.empty()) open(entry.first, {InputNamed(entry.first)});
    }
    // What has no name is for the inputs that are left.
    const std::set<Port> fed = PortsFedBy(sources);
    const std::set<const Node*> needed = Needed(outputs_, fed);
    Endpoints left;
    for (Endpoint input : interface_.inputs) {
      input.optional |= !needed.contains(input.port.node);
      if (!fed.contains(input.port)) left.push_back(input);
    }
    open("", left);
    PortsFedBy(sources);
    return sources;
  });
}

Endpoints Invocation::Missing(const Sources& sources) const {
  Endpoints missing;
  for (const Node* node : Needed(outputs_, PortsFedBy(sources))) {
    if (node->role() != Role::kPlaceholder) continue;
    const auto input = std::ranges::find(interface_.inputs, Port{node, 0}, &Endpoint::port);
    missing.push_back(input != interface_.inputs.end() ? *input : InputNamed(node->name() + ":0"));
  }
  std::ranges::sort(missing, {}, &Endpoint::name);
  return missing;
}

Caller::Caller(const Endpoints& inputs, const Endpoints& outputs) {
  for (const Endpoint& input : inputs) feed_ports_.push_back(input.port);
  for (const Endpoint& output : outputs) fetches_.push_back(output.port);
}

Session::Request Caller::RequestFor(const TensorVector& feeds) {
  feeds_.clear();
  for (const Tensor& feed : feeds) feeds_.push_back(&feed);
  return {.feed_ports = feed_ports_, .feeds = feeds_, .fetches = fetches_};
}

TensorVector Caller::Run(Session& session, const TensorVector& feeds) {
  TensorVector results(fetches_.size());
  ThrowIfError(session.Run(RequestFor(feeds),
                           [&](size_t i, Tensor&& result) { results[i] = std::move(result); }));
  return results;
}

}  // namespace runnel::cli
