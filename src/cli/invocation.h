// The command line's inputs and fetches, resolved against a model.
#pragma once

#include <string>
#include <vector>

#include "cli/input/source.h"
#include "cli/model.h"

namespace runnel::cli {

// What to feed and fetch, as the command line gives it.
struct RunArguments {
  std::vector<std::string> inputs;  // NAME=VALUE, or VALUE.
  std::string signature;
  std::vector<std::string> fetches;
  ReadOptions reading;
  std::optional<int64_t> batch;     // Rows, or kAllRows.
  std::vector<std::string> shapes;  // Of inputs to make up: NAME=DIMS, or DIMS.
  SessionOptions options;
};

// The model and the arguments must outlive it, and its sources.
class Invocation {
 public:
  Invocation(const Model& model, const RunArguments& arguments);

  const Model& model() const { return model_; }
  const RunArguments& arguments() const { return arguments_; }
  const Interface& interface() const { return interface_; }
  const Endpoints& outputs() const { return outputs_; }

  // An input of the interface by its own name, or else any tensor of the graph.
  Endpoint InputNamed(const std::string& name) const;
  Sources OpenInputs() const;
  // The placeholders that the outputs need and that `sources` do not feed.
  Endpoints Missing(const Sources& sources) const;

 private:
  const Model& model_;
  const RunArguments& arguments_;
  const Interface& interface_;
  Endpoints outputs_;
};

// Runs a session on given inputs and outputs.
class Caller {
 public:
  Caller(const Endpoints& inputs, const Endpoints& outputs);

  // Valid until the next call, and while `feeds` are.
  Session::Request RequestFor(const TensorVector& feeds);
  TensorVector Run(Session& session, const TensorVector& feeds);

 private:
  std::vector<Port> feed_ports_, fetches_;
  std::vector<const Tensor*> feeds_;
};

}  // namespace runnel::cli
