#pragma once

#include <algorithm>
#include <cstdint>

namespace runnel {

// A two-dimensional copy. Strides count elements.
struct Plane {
  int64_t rows, columns;
  int64_t from_row_stride, from_column_stride;
  int64_t to_row_stride, to_column_stride;
};

using PlaneCopy = void (*)(const Plane& plane, const void* from, void* to);

template <class T>
void CopyPlaneByElement(const Plane& plane, const void* from, void* to) {
  const Plane p = plane;
  for (int64_t row = 0; row < p.rows; ++row) {
    const T* source = static_cast<const T*>(from) + row * p.from_row_stride;
    T* target = static_cast<T*>(to) + row * p.to_row_stride;
    if (p.from_column_stride == 1 && p.to_column_stride == 1) {
      std::copy_n(source, p.columns, target);
      continue;
    }
    for (int64_t i = 0; i < p.columns; ++i) {
      target[i * p.to_column_stride] = source[i * p.from_column_stride];
    }
  }
}

// A bitwise copy for elements of 1, 2, 4, 8, 16 or 24 bytes. Copies, fills and transposes of 4 and
// 8 bytes use vectors.
PlaneCopy BitwisePlaneCopy(int element_size);

}  // namespace runnel
