#pragma once

#include <vector>

#include "runnel/saving.h"

namespace runnel {

// The part of a graph that a SavedModel needs, with nodes that save and restore its variables.
struct Export {
  MetaGraphDef meta;
  std::vector<const Node*> variables;
};

// `assets` name tensors of the graph, which loading feeds with their paths.
Export ExportGraph(const Graph& graph, const ModelContents& contents,
                   std::vector<AssetFileDef> assets);

}  // namespace runnel
