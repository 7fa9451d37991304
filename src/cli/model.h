#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "runnel/saved_model.h"

namespace runnel::cli {

// An input or output under the name that the user knows it by.
struct Endpoint {
  std::string name;
  Port port;  // Its node is null for a sparse or composite tensor.
  DType dtype;
  Shape shape;
};

struct Interface {
  std::string name;  // The signature's; empty for a bare graph's.
  std::vector<Endpoint> inputs, outputs;
};

// A SavedModel or a bare graph, as the command finds it at a path.
class Model {
 public:
  // `path` is a SavedModel's folder, its saved_model.pb, a folder of numbered versions, or a
  // GraphDef. Without `tags`, it takes the only meta graph, or else the one for serving.
  Model(const std::string& path, const std::vector<std::string>& tags);

  const std::string& path() const { return path_; }
  const Graph& graph() const { return *graph_; }
  const std::optional<MetaGraphDef>& meta() const { return meta_; }

  // The signatures, by name. A model that has none has one interface: its placeholders and final
  // nodes.
  const std::vector<Interface>& interfaces() const { return interfaces_; }
  // An empty name means the default.
  const Interface& InterfaceNamed(const std::string& name) const;

  // A session with the variables restored.
  std::unique_ptr<Session> Start(const SessionOptions& options) const;

 private:
  std::string path_;
  std::optional<MetaGraphDef> meta_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::vector<Interface> interfaces_;
};

}  // namespace runnel::cli
