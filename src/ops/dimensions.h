// Arithmetic on shapes, written as ops so that it works before they are known. All is in int64.
#pragma once

#include "graph/builder.h"

namespace runnel {

inline Value* Int64(Builder& b, int64_t number) {
  return b.Constant(Tensor::OfInts({&number, 1}).View({}));
}

inline Value* AsInt64(Builder& b, Value* x) {
  return x->dtype == DType::kInt64 ? x : b.Cast(x, DType::kInt64);
}

inline Value* DimsOf(Builder& b, Value* x) {
  return b("Shape", {x}, {{"out_type", DType::kInt64}});
}

inline Value* CountOf(Builder& b, Value* x) {
  return b("Size", {x}, {{"out_type", DType::kInt64}});
}

inline Value* ReshapeLike(Builder& b, Value* x, Value* like) {
  return b("Reshape", {x, DimsOf(b, like)});
}

// The size of one axis, which may be counted from the end.
inline Value* DimOf(Builder& b, Value* x, Value* axis) {
  Value* begin = b.Reshape(AsInt64(b, axis), {1});
  return b("StridedSlice", {DimsOf(b, x), begin, begin, b.Vector({1})}, {{"shrink_axis_mask", 1}});
}

}  // namespace runnel
