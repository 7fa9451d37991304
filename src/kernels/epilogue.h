#pragma once

#include <cstdint>
#include <limits>

#include "core/thread_pool.h"
#include "runnel/function_ref.h"

namespace runnel {

// A rectangle of a matrix: rows [top, bottom) and columns [left, right).
struct Region {
  int64_t top, bottom, left, right;
};

// What follows a product or convolution while its result is still near. The result is seen as a
// matrix whose columns are the last axis.
template <class T>
struct Epilogue {
  // In registers: clamp(sum * scale + bias + residual, low, high). Null terms are left out.
  const T* scale = nullptr;     // One for each column.
  const T* bias = nullptr;      // One for each column.
  const T* residual = nullptr;  // Laid out like the result.
  T low = -std::numeric_limits<T>::infinity();
  T high = std::numeric_limits<T>::infinity();

  // Then, in cache: called once for each finished region, from any thread.
  FunctionRef<void(const Region&)> then;
  double then_nanoseconds = 0;  // For the whole result.

  // The same for a part of the result that starts `offset` elements and then `column` columns on.
  Epilogue Shifted(int64_t offset, int64_t column) const {
    Epilogue part = *this;
    if (scale) part.scale += column;
    if (bias) part.bias += column;
    if (residual) part.residual += offset + column;
    return part;
  }
};

// Applies `then` to a whole result, for a kernel that does not finish it region by region.
template <class T>
void FinishAtOnce(const Epilogue<T>& epilogue, int64_t rows, int64_t columns) {
  if (!epilogue.then) return;
  ParallelFor(rows, epilogue.then_nanoseconds,
              [&](int64_t top, int64_t bottom) { epilogue.then({top, bottom, 0, columns}); });
}

}  // namespace runnel
