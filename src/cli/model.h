#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/input/endpoint.h"
#include "graph/graph.h"
#include "runtime/stored_model.h"

namespace runnel::cli {

struct Interface {
  std::string name;  // The signature's; empty for a bare graph's.
  Endpoints inputs, outputs;
};

using ModelArguments = StoredModel::Location;

// A stored model, with its inputs and outputs under the names that the command's user gives.
class Model : public StoredModel {
 public:
  explicit Model(const ModelArguments& arguments);

  // The signatures, by name. A model that has none has one interface: its placeholders and final
  // nodes.
  const std::vector<Interface>& interfaces() const { return interfaces_; }
  // An empty name means the default.
  const Interface& InterfaceNamed(const std::string& name) const;

  // Blames the model for a failure.
  std::unique_ptr<Session> Start(const SessionOptions& options) const;

 private:
  void FindInterfaces();

  std::vector<Interface> interfaces_;
};

}  // namespace runnel::cli
