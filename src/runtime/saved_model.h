#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runnel/saved_model.h"

namespace runnel {

// All the meta graphs in a SavedModel's folder.
std::vector<MetaGraphDef> ReadSavedModel(const std::string& folder);

// The one that has exactly these tags.
MetaGraphDef SelectMetaGraph(std::vector<MetaGraphDef> meta_graphs,
                             std::span<const std::string> tags, const std::string& folder);

std::vector<AssetFileDef> AssetsOf(const MetaGraphDef& meta);
// Empty if there is none.
std::string InitOpName(const MetaGraphDef& meta);
// The names of the nodes that loading runs.
std::vector<std::string> LoadingOps(const MetaGraphDef& meta);

// Moves the nodes of `meta` into the graph.
void ImportMetaGraph(MetaGraphDef& meta, Graph& graph);

// Restores the variables and runs the init op, with the paths of the assets fed. The session's
// graph holds the nodes of `meta`.
void InitializeSavedModel(Session& session, const MetaGraphDef& meta, const std::string& folder,
                          const RunOptions& options = {});

}  // namespace runnel
