#include "compile/passes.h"

#include "compile/rewriter.h"

namespace runnel {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Compilation&, Block&);
};

constexpr Pass kPasses[] = {
    {"batch_products", BatchProducts},
    {"split_stacks", SplitStacks},
    {"fuse_layer_norms", FuseLayerNorms},
    {"sink_broadcasts", SinkBroadcasts},
    {"sink_reshapes", SinkReshapes},
    {"fuse_epilogues", FuseEpilogues},
    {"fold_pads", FoldPads},
    {"hoist_strides", HoistStrides},
    {"fuse_updates", FuseUpdates},
    {"fuse_maps", FuseMaps},
    {"group_products", GroupProducts},
    {"fuse_rows", FuseRows},
    {"share_turns", ShareTurns},
};

}  // namespace

void Optimize(Compilation& compilation, Block& block) {
  const Environment& environment = compilation.environment;
  RemoveDeadCode(block);
  if (environment.trace) environment.trace("lowering", block);
  for (const Pass& pass : kPasses) {
    if (environment.disabled_passes.contains(pass.name)) continue;
    pass.run(compilation, block);
    if (environment.trace) environment.trace(pass.name, block);
  }
}

std::vector<std::string_view> PassNames() {
  std::vector<std::string_view> names;
  for (const Pass& pass : kPasses) names.push_back(pass.name);
  return names;
}

}  // namespace runnel
