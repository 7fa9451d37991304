#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runnel/saved_model.h"

namespace runnel {

// A SavedModel or a bare graph, from whichever path a user is likely to give for it.
class StoredModel {
 public:
  // `path` is a SavedModel's folder, its saved_model.pb, a folder of numbered versions, or a
  // GraphDef. Without `tags`, it takes the only meta graph, or else the one for serving.
  StoredModel(const std::string& path, const std::vector<std::string>& tags);

  // A SavedModel's own folder, or the GraphDef's file.
  const std::string& path() const { return path_; }
  const Graph& graph() const { return *graph_; }
  // But for its nodes, which the graph has. A bare graph has none.
  const std::optional<MetaGraphDef>& meta() const { return meta_; }

  // A session with the variables restored.
  std::unique_ptr<Session> Start(const SessionOptions& options) const;

 private:
  std::string path_;
  std::optional<MetaGraphDef> meta_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
};

}  // namespace runnel
