#pragma once

#include <memory>

#include "compile/block_builder.h"
#include "core/gpu.h"

namespace runnel {

// Gathers the calls that have a form on a GPU into as few "_OnGpu" steps as their order allows. The
// others stay on the CPU, between those.
void Offload(Compilation& compilation, Block& block, const std::shared_ptr<gpu::Device>& device);

}  // namespace runnel
