// What every file of ops needs.
#pragma once

#include <algorithm>

#include "core/thread_pool.h"
#include "graph/builder.h"
#include "graph/call.h"
#include "graph/context.h"
#include "graph/op.h"
#include "kernels/reduce.h"

namespace runnel {

// The shape rule of an op whose output is shaped like its first input.
inline void SameShape(Call& c) { c.out() = c.shape(0); }

// The shape rule of an op whose outputs are scalars.
inline void ScalarShapes(Call& c) {
  for (Value* output : c.outputs) output->shape = Shape();
}

// The lowering of an op that is its first input.
inline Lowered PassThrough(Builder& /*b*/, const Call& c) { return c.inputs[0]; }

inline AxisSplit SplitAround(const Shape& shape, int axis) {
  return {shape.Count(0, axis), shape[axis], shape.Count(axis + 1, shape.rank())};
}

// The name under which a node's resource is stored: its shared_name, or else the node's own name.
std::string ResourceName(const Call& c);

}  // namespace runnel
