#pragma once

#include <string_view>
#include <vector>

#include "compile/block_builder.h"

namespace runnel {

// Runs, in order, the passes that the environment has not disabled. None is needed for right
// answers. Then, if `device` is a GPU, gives it the calls that it can run.
void Optimize(Compilation& compilation, Block& block, int device);

std::vector<std::string_view> PassNames();

// One in each file of that name.
void BatchProducts(Compilation& compilation, Block& block);
void StackProducts(Compilation& compilation, Block& block);
void SplitStacks(Compilation& compilation, Block& block);
void FuseLayerNorms(Compilation& compilation, Block& block);
void SinkBroadcasts(Compilation& compilation, Block& block);
void SinkReshapes(Compilation& compilation, Block& block);
void FuseEpilogues(Compilation& compilation, Block& block);
void FoldPads(Compilation& compilation, Block& block);
void HoistStrides(Compilation& compilation, Block& block);
void PoolFirst(Compilation& compilation, Block& block);
void FuseUpdates(Compilation& compilation, Block& block);
void FuseMaps(Compilation& compilation, Block& block);
void GroupProducts(Compilation& compilation, Block& block);
void FuseRows(Compilation& compilation, Block& block);
void ShareTurns(Compilation& compilation, Block& block);

}  // namespace runnel
