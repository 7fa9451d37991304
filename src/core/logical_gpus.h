#pragma once

#include <vector>

#include "core/gpu.h"
#include "runnel/config.h"

namespace runnel {

// The GPU devices that a config asks for, of the cards that there are.
std::vector<gpu::DeviceOptions> LogicalGpus(const ConfigProto& config);

}  // namespace runnel
