// What the ops on sparse tensors share. Such a tensor is three inputs: a matrix of positions, their
// values, and a dense shape.
#pragma once

#include <compare>

#include "ops/family.h"

namespace runnel {

// Checks the inputs `first`, `first + step` and `first + 2 * step`, and returns the positions'
// shape.
inline Shape SparseShape(const Call& c, int first = 0, int step = 1) {
  return Unify(c.ShapeOfRank(first, 2),
               {c.ShapeOfRank(first + step, 1)[0], c.ShapeOfRank(first + 2 * step, 1)[0]});
}

// For an op whose outputs are a sparse tensor.
inline void SetSparseOutputs(Call& c, int64_t count, int64_t rank) {
  c.out(0) = {count, rank};
  c.out(1) = {count};
  if (c.outputs.size() > 2) c.out(2) = {rank};
}

// The rows of an int64 matrix.
struct Positions {
  explicit Positions(const Tensor& matrix)
      : data(matrix.data<int64_t>()), count(matrix.dim(0)), rank(matrix.dim(1)) {}

  IntSpan operator[](int64_t i) const { return {data + i * rank, static_cast<size_t>(rank)}; }

  // Where position i lies in a dense tensor, as a sum of strides. Throws unless it is within
  // `shape`.
  int64_t Offset(int64_t i, const Shape& shape, IntSpan strides) const {
    int64_t offset = 0;
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t index = data[i * rank + axis];
      if (static_cast<uint64_t>(index) >= static_cast<uint64_t>(shape[axis])) [[unlikely]] {
        Fail(Code::kInvalidArgument, "the index {} is outside the shape {}",
             ListToString((*this)[i]), shape);
      }
      offset += index * strides[axis];
    }
    return offset;
  }

  const int64_t* data;
  int64_t count, rank;
};

// In row-major order.
inline std::strong_ordering ComparePositions(IntSpan a, IntSpan b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

}  // namespace runnel
