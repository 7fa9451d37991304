#pragma once

#include "graph/builder.h"

namespace runnel {

// The number of GatherV2's batch axes, and its `axis` counted from the front.
struct GatherAxes {
  int batch, axis;
};
GatherAxes AxesOfGather(const Call& c, int64_t axis);

// The gradient of `params`, from that of GatherV2(params, indices, axis).
Value* UndoGather(Builder& b, Value* gradient, Value* params, Value* indices, Value* axis,
                  int64_t batch_dims);

}  // namespace runnel
