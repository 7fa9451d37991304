#include "cli/run.h"

#include <fmt/format.h>

#include <chrono>
#include <numeric>

#include "cli/npy.h"
#include "cli/print.h"
#include "compile/passes.h"
#include "plan/plan.h"

namespace runnel::cli {
namespace {

// One of `endpoints` by its own name, or else any tensor of the graph.
Endpoint Resolve(const Model& model, const std::vector<Endpoint>& endpoints, std::string_view kind,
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
         fmt::join(names, ", "), suggestion);
  }
}

Port PortOf(const Endpoint& endpoint) {
  if (endpoint.port.node == nullptr)
    Fail(Code::kUnimplemented, "'{}' is a sparse or composite tensor; name its parts instead",
         endpoint.name);
  return endpoint.port;
}

// The arguments, resolved against the model and checked.
class Invocation {
 public:
  Invocation(const Model& model, const RunArguments& arguments) {
    const bool any_interface =
        arguments.signature.empty() && !arguments.fetches.empty() &&
        std::ranges::count(model.interfaces(), "serving_default", &Interface::name) == 0;
    const Interface& interface =
        any_interface ? model.interfaces()[0] : model.InterfaceNamed(arguments.signature);
    for (const std::string& input : arguments.inputs) Feed(model, interface, input);
    for (const Tensor& tensor : tensors_) feeds_.push_back(&tensor);

    std::vector<Endpoint> outputs =
        arguments.fetches.empty() ? interface.outputs : std::vector<Endpoint>();
    for (const std::string& fetch : arguments.fetches)
      outputs.push_back(Resolve(model, interface.outputs, "output", fetch));
    Require(!outputs.empty(), "the model has no outputs; name one with --fetch");
    for (const Endpoint& output : outputs) {
      names_.push_back(output.name);
      fetches_.push_back(PortOf(output));
    }
    for (const Endpoint& input : interface.inputs) {
      const bool needed = arguments.fetches.empty() && !interface.name.empty() &&
                          PortOf(input).node->role() == Role::kPlaceholder;
      Require(!needed || std::ranges::count(ports_, input.port) > 0,
              "the input '{0}', of {1} {2}, is missing; give it with -i {0}=FILE.npy", input.name,
              input.dtype, input.shape);
    }
  }

  Session::Request request() const {
    return {.feed_ports = ports_, .feeds = feeds_, .fetches = fetches_};
  }
  const std::vector<std::string>& names() const { return names_; }

 private:
  void Feed(const Model& model, const Interface& interface, const std::string& argument) {
    const size_t equals = argument.find('=');
    const bool named = equals != std::string::npos;
    Require(named || interface.inputs.size() == 1, "expected NAME=FILE, got '{}'", argument);
    const Endpoint input =
        named ? Resolve(model, interface.inputs, "input", argument.substr(0, equals))
              : interface.inputs[0];
    const std::string path = named ? argument.substr(equals + 1) : argument;
    const Tensor& tensor = tensors_.emplace_back(ReadNpy(path));
    Require((input.dtype == tensor.dtype() || input.dtype == DType::kInvalid) &&
                input.shape.CompatibleWith(tensor.shape()),
            "expected the input '{}' to be {} {}, but '{}' holds {} {}", input.name, input.dtype,
            input.shape, path, tensor.dtype(), tensor.shape());
    ports_.push_back(PortOf(input));
  }

  std::vector<Tensor> tensors_;
  std::vector<const Tensor*> feeds_;
  std::vector<Port> ports_, fetches_;
  std::vector<std::string> names_;
};

}  // namespace

void Run(const Model& model, const RunArguments& arguments, const std::string& output) {
  const Invocation invocation(model, arguments);
  NamedTensors results;
  ThrowIfError(
      model.Start(arguments.options)->Run(invocation.request(), [&](size_t i, Tensor&& tensor) {
        Require(!IsHandle(tensor.dtype()), "'{}' is a {}, which has no elements to show",
                invocation.names()[i], tensor.dtype());
        results.emplace_back(invocation.names()[i], std::move(tensor));
      }));
  if (!output.empty()) return WriteNpz(output, results);
  for (const auto& [name, tensor] : results)
    fmt::print("{}: {} {}\n{}\n", Printable(name), tensor.dtype(), tensor.shape(),
               FormatTensor(tensor));
}

std::vector<std::string> TracedPassNames() {
  std::vector<std::string> names = {"lowering"};
  for (const std::string_view name : PassNames()) names.emplace_back(name);
  return names;
}

void PrintProfile(const Model& model, const RunArguments& arguments,
                  const std::vector<std::string>& printed_passes) {
  using Clock = std::chrono::steady_clock;
  const Invocation invocation(model, arguments);
  bool loaded = false;
  SessionOptions options = arguments.options;
  options.trace = [&](std::string_view pass, const Block& block) {
    if (!loaded || std::ranges::count(printed_passes, pass) == 0) return;
    fmt::print("after {}:\n", pass);
    for (const Call* call : block.calls) fmt::print("  {}\n", Printable(Describe(*call)));
  };
  const std::unique_ptr<Session> session = model.Start(options);
  loaded = true;
  Session::Request request = invocation.request();
  const auto run = [&] {
    ThrowIfError(session->Run(request, [](size_t /*index*/, Tensor&& /*result*/) {}));
  };
  run();
  const RunOptions tracing = {.trace_level = RunOptions::FULL_TRACE};
  RunMetadata metadata;
  request.options = &tracing;
  std::vector<std::string> steps;
  std::vector<double> microseconds;
  int runs = 0;
  for (const auto end = Clock::now() + std::chrono::milliseconds(500);
       runs == 0 || Clock::now() < end; ++runs) {
    // Writing up a run's steps cools the caches and lets the workers sleep, so another comes first.
    request.metadata = nullptr;
    run();
    request.metadata = &metadata;
    run();
    for (size_t i = 0; const DeviceStepStats& device : metadata.step_stats.dev_stats) {
      for (const NodeExecStats& step : device.node_stats) {
        if (i == steps.size()) {
          steps.push_back(step.timeline_label);
          microseconds.push_back(0);
        }
        microseconds[i++] += static_cast<double>(step.all_end_rel_nanos) / 1000;
      }
    }
  }
  fmt::print("{:>12}  step\n", "microseconds");
  for (size_t i = 0; i < steps.size(); ++i)
    fmt::print("{:12.2f}  {}\n", microseconds[i] / runs, Printable(steps[i]));
  fmt::print("{:12.2f}  in all: {} steps, the mean of {} runs\n",
             std::reduce(microseconds.begin(), microseconds.end()) / runs, steps.size(), runs);
}

}  // namespace runnel::cli
