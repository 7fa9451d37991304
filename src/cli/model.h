#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/endpoint.h"
#include "graph/graph.h"
#include "runnel/saved_model.h"

namespace runnel::cli {

struct Interface {
  std::string name;  // The signature's; empty for a bare graph's.
  Endpoints inputs, outputs;
};

struct ModelArguments {
  // A SavedModel's folder, its saved_model.pb, a folder of numbered versions, a checkpoint's .meta
  // file, or a GraphDef.
  std::string path;
  // Without any, the only meta graph is taken, or else the one for serving.
  std::vector<std::string> tags;
  std::string checkpoint;  // For the variables of what is not a SavedModel.
};

// The prefix of the checkpoint that `path` names, as its prefix, one of its files, or the folder in
// which it is the latest. Empty if there is none.
std::string FindCheckpoint(const std::string& path);

// A SavedModel or a bare graph, as the command finds it at a path.
class Model {
 public:
  explicit Model(const ModelArguments& arguments);

  const std::string& path() const { return path_; }
  // "SavedModel", "MetaGraphDef" or "GraphDef".
  std::string_view kind() const { return kind_; }
  // The prefix that the variables are restored from; empty if there is none.
  const std::string& checkpoint() const { return checkpoint_; }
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
  void Read(const ModelArguments& arguments);

  std::string path_, checkpoint_;
  std::string_view kind_ = "GraphDef";
  std::optional<MetaGraphDef> meta_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::vector<Interface> interfaces_;
};

}  // namespace runnel::cli
