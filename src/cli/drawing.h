// Pictures of a graph or a plan, as DOT or through Graphviz.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/compiled.h"

namespace runnel::cli {

struct Box {
  enum class Kind : uint8_t { kInput, kOutput, kNode, kProduct, kGroup, kMissing };

  Kind kind;
  std::string title;
  std::vector<std::string> details;
  std::set<int> sources = {};  // The boxes that arrows come from.
};
using Drawing = std::vector<Box>;

// What the outputs are computed from, through function calls. Weights are noted on the nodes that
// use them. Nodes whose names agree in the first `depth` parts share a box; with 0, a depth is
// chosen that keeps the picture legible.
Drawing DrawGraph(const Invocation& invocation, int depth);
Drawing DrawPlan(const CompiledSample& compiled, const Endpoints& outputs);

// By the path's extension: .svg, .png or .pdf, which need Graphviz's `dot`; or .dot, .gv or "-".
void SaveDrawing(const Drawing& drawing, const std::string& path);

}  // namespace runnel::cli
