#include "ops/gradient.h"

namespace runnel {

Value* SumToShapeOf(Builder& b, Value* gradient, Value* x) {
  if (x->shape.known() && x->shape == gradient->shape) return gradient;
  Value* shape = b("Shape", {x});
  Value* axes = b("BroadcastGradientArgs", {shape, b("Shape", {gradient})});
  return b("Reshape", {b("Sum", {gradient, axes}), shape});
}

}  // namespace runnel
