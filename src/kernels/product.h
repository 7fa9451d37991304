// The one matrix product. It serves MatMul, convolutions, their gradients, Winograd's method and
// matrix inversion, in float and double.
//
// Each element is summed in an order that the panels' layout fixes, however the work is cut. So the
// bits never depend on the number of threads.
#pragma once

#include <cstdint>

#include "kernels/epilogue.h"

namespace runnel {

// The left operand is read in place. Its depth is made of `segments` runs of `run` elements:
//
//   A(row, segment, k) = data[row_offsets[row] + segment_offsets[segment] + k * step]
//
// That covers a matrix, its transpose, and the patches of a padded image and their transpose.
template <class T>
struct LeftOperand {
  const T* data = nullptr;
  int64_t run = 0;
  int64_t row_stride = 0;  // Stands in for row_offsets if that is null.
  int64_t step = 1;
  const int64_t* row_offsets = nullptr;
  const int64_t* segment_offsets = nullptr;  // May be null for one segment.
  int64_t segments = 1;

  int64_t depth() const { return segments * run; }
};

template <class T>
class Finiteness;

// The right operand is cut into panels of `width` columns. Whole vectors are read, even at the end.
template <class T>
struct Panels {
  const T* data = nullptr;
  int64_t width = 0;
  int64_t row_stride = 0;
  int64_t panel_stride = 0;
  bool paired = false;
  // If this is given and holds, zeros of the left operand need not be multiplied.
  const Finiteness<T>* finiteness = nullptr;
};

// How a depth x columns matrix is packed: panel after panel, padded with zeros.
template <class T>
struct PanelLayout {
  // `rows`, if given, are the left operand's.
  PanelLayout(int64_t depth, int64_t columns, int64_t rows = 0);

  // Interleaves each two rows, so that a vector holds half as many columns and fewer lanes idle in
  // a narrow matrix. Even and odd depths are summed apart. The left operand must have an even run
  // and a step of one, and the product cannot accumulate.
  static PanelLayout Paired(int64_t depth, int64_t columns);

  int64_t size() const { return count * depth * width; }
  Panels<T> Of(const T* packed) const { return {packed, width, width, depth * width, paired}; }
  // Packs the matrix whose element (k, j) is from[k * row_stride + j * column_stride].
  void Pack(const T* from, int64_t row_stride, int64_t column_stride, T* packed,
            bool negate = false) const;
  // A row-major matrix can be read where it is, if its rows are whole vectors.
  bool CanReadInPlace() const;
  Panels<T> InPlace(const T* matrix, int64_t row_stride) const {
    return {matrix, width, row_stride, width};
  }

  int64_t depth, columns, width, count;
  bool paired = false;
};

template <class T>
struct Product {
  int64_t rows = 0, columns = 0;
  LeftOperand<T> left;
  Panels<T> right;
  T* out = nullptr;
  int64_t out_stride = 0;
  const int64_t* out_offsets = nullptr;  // If not null, where each row starts instead.
  bool accumulate = false;               // Start from what `out` holds, rather than from zero.
  Epilogue<T> epilogue = {};
};

// On the pool.
template <class T>
void Multiply(const Product<T>& product);

// Whether Multiply() gives each of `threads` some rows, rather than some columns.
bool DividesRows(int64_t rows, int64_t columns, int threads);

// On this thread. `region.left` is a multiple of the panel width.
template <class T>
void MultiplyRegion(const Product<T>& product, const Region& region);

// Elements in one vector of the active instruction set.
template <class T>
int64_t VectorLanes();

// The estimated time of a product on one core.
template <class T>
double ProductNanoseconds(int64_t rows, int64_t depth, int64_t columns);

// The same, with the cost of panels that are a single vector wide. Infinite for paired panels where
// there are none.
template <class T>
double NarrowProductNanoseconds(int64_t rows, int64_t depth, int64_t columns, bool paired = false);

// What reading a large model's weights from main memory adds to it, beyond what arithmetic hides.
constexpr double WeightNanoseconds(int64_t bytes) { return static_cast<double>(bytes) / 30; }

}  // namespace runnel
