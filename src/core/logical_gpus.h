#pragma once

#include <vector>

#include "core/gpu.h"
#include "runnel/config.h"

namespace runnel {

inline bool AllowsGpus(const ConfigProto& config) {
  const int32_t* most = Find(config.device_count, "GPU");
  return most == nullptr || *most != 0;
}

// The GPU devices that a config asks for, of the cards that there are.
std::vector<gpu::DeviceOptions> LogicalGpus(const ConfigProto& config);

}  // namespace runnel
