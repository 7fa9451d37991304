// One feature of a batch of examples, and the three kinds of tensor that it can become.
#pragma once

#include <string_view>
#include <vector>

#include "format/example.h"

namespace runnel {

struct FeatureColumn {
  struct Sparse {
    Tensor indices, values, shape;
  };

  std::string_view key;
  DType dtype;
  bool batched;  // Otherwise there is one example, and results have no axis for the batch.
  // One for each example; or for a feature list, one for each step of each example.
  std::vector<Feature> rows;
  Ints first_steps;  // For a feature list: each example's first row, and then the number of rows.

  // Throws unless every row has `dtype` or is missing. The others rely on this.
  void CheckTypes() const;

  // Where each row's values start, and then their number.
  Ints Splits() const;
  Tensor Values(const Ints& splits) const;
  Sparse ToSparse() const;

  // Rows of `shape`. A missing one is `fallback`, unless that is empty.
  Tensor ToDense(const Shape& shape, const Tensor& fallback) const;
  // Rows of any number of items of `shape`, made up to the longest with the one element of
  // `padding`.
  Tensor ToPadded(const Shape& shape, const Tensor& padding) const;
  // For a feature list: steps of `shape`, made up to the longest with zeros.
  Tensor ToSteps(const Shape& shape) const;
  Tensor CountSteps() const;
};

}  // namespace runnel
