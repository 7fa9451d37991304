#pragma once

#include <cstdint>

#include "core/tensor.h"

namespace runnel {

// Room for `count` packed weights, right after the last that this thread asked for. A plan packs
// its weights in the order in which it reads them, so a product that fetches past the end of its
// own brings in the next one's. A large model's lie on huge pages.
Tensor AllocateWeights(DType dtype, int64_t count);

}  // namespace runnel
