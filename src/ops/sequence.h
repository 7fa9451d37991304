#pragma once

#include <vector>

#include "graph/builder.h"

namespace runnel {

// The contents of a tensor list or a tensor array. An element that was never written reads as
// zeros.
struct Sequence : Object {
  Sequence(DType dtype, const Shape& element_shape, int64_t size);

  int64_t size() const { return std::ssize(items); }

  // `hint` adds to what is known of the elements' shape.
  Tensor Get(DType wanted, int64_t index, const Shape& hint) const;
  void Set(int64_t index, const Tensor& item, bool grow);
  Tensor Stack(DType wanted, IntSpan indices, const Shape& hint) const;

  DType dtype;
  Shape element_shape;
  std::vector<Tensor> items;
  int64_t capacity = -1;  // How far pushing may take it; -1 for no limit.
};

// Row `index` of a value of known shape: what reads become when the compiler
// can see the writes.
Value* Row(Builder& b, Value* stacked, int64_t index);

}  // namespace runnel
