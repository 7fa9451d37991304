#pragma once

#include "graph/builder.h"

namespace runnel {

// The gradient of `params`, from that of GatherV2(params, indices, axis).
Value* UndoGather(Builder& b, Value* gradient, Value* params, Value* indices, Value* axis,
                  int64_t batch_dims);

}  // namespace runnel
