#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runnel/saved_model.h"

namespace runnel {

// The prefix of the checkpoint that `path` names, as its prefix, one of its files, or the folder in
// which it is the latest. Empty if there is none.
std::string FindCheckpoint(const std::string& path);

// A SavedModel or a bare graph, from whichever path a user is likely to give for it.
class StoredModel {
 public:
  struct Location {
    // A SavedModel's folder, its saved_model.pb, a folder of numbered versions, a checkpoint's
    // .meta file, or a GraphDef.
    std::string path;
    // Without any, the only meta graph is taken, or else the one for serving.
    std::vector<std::string> tags;
    std::string checkpoint;             // For the variables of what is not a SavedModel.
    std::vector<std::string> init_ops;  // Nodes to run, in order, before that is restored.
  };

  explicit StoredModel(const Location& location);

  // A SavedModel's own folder, or else the file.
  const std::string& path() const { return path_; }
  // "SavedModel", "MetaGraphDef" or "GraphDef".
  std::string_view kind() const { return kind_; }
  // The prefix that the variables are restored from; empty if there is none.
  const std::string& checkpoint() const { return checkpoint_; }
  const Graph& graph() const { return *graph_; }
  // But for its nodes, which the graph has. A bare graph has none.
  const std::optional<MetaGraphDef>& meta() const { return meta_; }

  // A session with the variables restored.
  std::unique_ptr<Session> Start(const SessionOptions& options) const;

 private:
  std::string path_, checkpoint_;
  std::string_view kind_ = "GraphDef";
  std::vector<std::string> init_ops_;
  std::optional<MetaGraphDef> meta_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
};

}  // namespace runnel
