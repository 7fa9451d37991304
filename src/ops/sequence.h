#pragma once

#include <vector>

#include "graph/builder.h"

namespace runnel {

// Tensors within a variant. They may be such variants themselves.
struct Bundle : Object {
  // For each tensor that becomes an item. Throws if the nesting gets too deep.
  void NoteNesting(const Tensor& item);

  std::vector<Tensor> items;
  int depth = 1;  // Of the bundles that it may hold, counting itself.
};

// Some tensors, or none: an iterator's next element, or what a branch keeps for its gradient.
struct Optional : Bundle {};
Tensor MakeOptional(std::vector<Tensor> items);

// The contents of a tensor list, a tensor array or a stack. An element that was never written reads
// as zeros.
struct Sequence : Bundle {
  Sequence(DType dtype, const Shape& element_shape, int64_t size);

  int64_t size() const { return std::ssize(items); }
  void Resize(int64_t size);

  // `hint` adds to what is known of the elements' shape, and the result fits it.
  Tensor Get(DType wanted, int64_t index, const Shape& hint) const;
  void Set(int64_t index, const Tensor& item, bool grow);
  void Push(const Tensor& item);
  Tensor Pop(DType wanted, const Shape& hint);

  Tensor Stack(DType wanted, IntSpan indices, const Shape& hint) const;
  // Joins all the elements along their first axis. `lengths` may come with those of the elements
  // that were never written, and leaves with all.
  Tensor Concat(DType wanted, const Shape& hint, Ints& lengths) const;

  DType dtype;
  Shape element_shape;
  int64_t capacity = -1;  // How far pushing may take it; negative for no limit.
};

// Views of a tensor that keep its memory alive: its rows, which must number `count`, or runs of
// them.
std::vector<Tensor> RowsOf(const Tensor& tensor, int64_t count);
std::vector<Tensor> PiecesOf(const Tensor& tensor, const Tensor& lengths);

// For gradients, which are summed whatever they are of: numbers, lists or optionals. A tensor that
// holds nothing counts as zeros.
Tensor SumOf(const Tensor& a, const Tensor& b);
Tensor ZerosLike(const Tensor& tensor);

// The shape of `count` rows of the shape `row`, as far as they are known.
inline Shape WithRows(int64_t count, const Shape& row) {
  return row.has_rank() ? row.Inserting(0, std::max(count, kUnknownDim)) : row;
}

// Row `index` of a value of known shape: what reads become when the compiler can see the writes.
Value* Row(Builder& b, Value* stacked, int64_t index);

}  // namespace runnel
