#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/shape.h"

namespace runnel {

// Which elements of an array are read, and in what order: index (i, j, ...) is the element at
// offset + i * strides[0] + j * strides[1] + .... A stride may be zero or negative.
struct StridedView {
  int64_t offset = 0;
  Ints dims;
  Ints strides;

  // Every element in row-major order.
  static StridedView Dense(const Shape& shape);

  bool operator==(const StridedView&) const = default;
  int rank() const { return static_cast<int>(dims.size()); }
  int64_t count() const;
  // Whether it reads consecutive elements in order.
  bool contiguous() const;

  // Whether it reads only the first `size` elements.
  bool StaysWithin(int64_t size) const;

  // Keeps `length` indices of `axis`, from `start`, `step` apart.
  void Narrow(int axis, int64_t start, int64_t length, int64_t step = 1);
  StridedView Permuted(IntSpan order) const;
  // Repeats along the axes that broadcasting to `shape` adds or stretches.
  StridedView BroadcastTo(const Shape& shape) const;
};

// Gives views of equal dims the fewest axes that read the same elements, and at least `least_rank`.
// With `keep_last`, the last axis is not merged into another.
void CollapseAxes(std::span<StridedView> views, int least_rank, bool keep_last = false);

// One view that reads what `outer` reads from the result of `inner`, if there is one: that is, if
// no axis of `outer` runs over the end of an axis of `inner`.
std::optional<StridedView> Compose(StridedView inner, StridedView outer);

// The offset of the `index`th position, in row-major order, over the first `axes` axes.
inline int64_t OffsetOf(const StridedView& view, int axes, int64_t index) {
  int64_t offset = view.offset;
  for (int axis = axes - 1; axis > 0; --axis) {
    offset += index % view.dims[axis] * view.strides[axis];
    index /= view.dims[axis];
  }
  return axes > 0 ? offset + index * view.strides[0] : offset;
}

// The offset of every position.
Ints AllOffsets(const StridedView& view);

}  // namespace runnel
