#include "compile/passes.h"

#include "compile/offload.h"
#include "compile/rewriter.h"

namespace runnel {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Compilation&, Block&);
  bool only_for_cpus = false;
};

constexpr Pass kPasses[] = {
    {"batch_products", BatchProducts},
    {"stack_products", StackProducts, true},
    {"split_stacks", SplitStacks},
    {"fuse_layer_norms", FuseLayerNorms},
    {"sink_broadcasts", SinkBroadcasts},
    {"sink_reshapes", SinkReshapes},
    {"fuse_epilogues", FuseEpilogues},
    {"fold_pads", FoldPads},
    {"hoist_strides", HoistStrides},
    {"pool_first", PoolFirst},
    {"fuse_updates", FuseUpdates},
    {"fuse_maps", FuseMaps},
    {"group_products", GroupProducts},
    {"fuse_rows", FuseRows, true},
    // It needs products and chains in their final form.
    {"share_turns", ShareTurns, true},
};

}  // namespace

void Optimize(Compilation& compilation, Block& block, int device) {
  const Environment& environment = compilation.environment;
  const std::shared_ptr<gpu::Device>& gpu = environment.devices.gpu(device);
  RemoveDeadCode(block);
  if (environment.trace) environment.trace("lowering", block);
  for (const Pass& pass : kPasses) {
    if (environment.disabled_passes.contains(pass.name) || (gpu && pass.only_for_cpus)) continue;
    pass.run(compilation, block);
    if (environment.trace) environment.trace(pass.name, block);
  }
  if (gpu) Offload(compilation, block, gpu);
}

std::vector<std::string_view> PassNames() {
  std::vector<std::string_view> names;
  for (const Pass& pass : kPasses) names.push_back(pass.name);
  return names;
}

}  // namespace runnel
