#include "compile/passes.h"

#include "compile/rewriter.h"

namespace runnel {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Compilation&, Block&);
};

constexpr Pass kPasses[] = {
    {"fold_pads", FoldPads},
    {"sink_reshapes", SinkReshapes},
    {"fuse_epilogues", FuseEpilogues},
    {"fuse_maps", FuseMaps},
};

}  // namespace

void Optimize(Compilation& compilation, Block& block) {
  RemoveDeadCode(block);
  for (const Pass& pass : kPasses) {
    if (!compilation.environment.disabled_passes.contains(pass.name)) pass.run(compilation, block);
  }
}

std::vector<std::string_view> PassNames() {
  std::vector<std::string_view> names;
  for (const Pass& pass : kPasses) names.push_back(pass.name);
  return names;
}

}  // namespace runnel
