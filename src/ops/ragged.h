// What the ops on ragged tensors share.
#pragma once

#include "ops/family.h"

namespace runnel {

// Row i of a level is the rows [splits[i], splits[i + 1]) of the next level, or of the values.
struct Ragged {
  // From the first `levels` inputs and the one after them. It borrows the values.
  static Ragged FromInputs(const Context& x, int levels);

  // Throws unless each level starts at 0, is sorted, and stays within the next.
  void Check() const;
  // The rows of a level; the values count as the last.
  int64_t rows(size_t level = 0) const {
    return level < splits.size() ? std::ssize(splits[level]) - 1 : values.dim(0);
  }
  // Writes the outputs: the splits, then the values.
  void ToOutputs(const Context& x) const;

  std::vector<Ints> splits;
  Tensor values;
};

// Checks such inputs, as part of a shape rule.
void CheckRaggedInputs(const Call& c, int levels);

// The levels that give a list of rows the shape `outer`: one for each axis but the first.
std::vector<Ints> UniformSplits(const Shape& outer);

// Appends some rows of a level to another, and returns the rows of the next level that they hold.
inline std::pair<int64_t, int64_t> AppendRows(const Ints& from, std::pair<int64_t, int64_t> rows,
                                              Ints& to) {
  const int64_t shift = to.back() - from[rows.first];
  for (int64_t row = rows.first; row < rows.second; ++row) to.push_back(from[row + 1] + shift);
  return {from[rows.first], from[rows.second]};
}

}  // namespace runnel
