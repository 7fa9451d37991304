#include "kernels/strided_view.h"

#include <algorithm>

namespace runnel {

StridedView StridedView::Dense(const Shape& shape) {
  StridedView view = {0, shape.ToInts(), Ints(shape.rank(), 1)};
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    view.strides[axis - 1] = MultiplyDims(view.strides[axis], shape[axis]);
  }
  return view;
}

int64_t StridedView::count() const {
  int64_t count = 1;
  for (const int64_t dim : dims) count = MultiplyDims(count, dim);
  return count;
}

bool StridedView::contiguous() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (dims[axis] != 1 && strides[axis] != expected) return false;
    expected *= dims[axis];
  }
  return true;
}

bool StridedView::StaysWithin(int64_t size) const {
  int64_t lowest = offset;
  int64_t highest = offset;
  for (int axis = 0; axis < rank(); ++axis)
    (strides[axis] < 0 ? lowest : highest) += strides[axis] * (dims[axis] - 1);
  return lowest >= 0 && highest < size;
}

void StridedView::Narrow(int axis, int64_t start, int64_t length, int64_t step) {
  if (length > 0) offset += start * strides[axis];
  if (length > 1) strides[axis] *= step;
  dims[axis] = length;
}

StridedView StridedView::Permuted(IntSpan order) const {
  StridedView view = {.offset = offset};
  for (const int64_t axis : order) {
    view.dims.push_back(dims[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

StridedView StridedView::BroadcastTo(const Shape& shape) const {
  StridedView view = {offset, shape.ToInts(), Ints(shape.rank(), 0)};
  for (int axis = 0; axis < rank(); ++axis) {
    if (dims[axis] != 1) view.strides[axis + shape.rank() - rank()] = strides[axis];
  }
  return view;
}

void CollapseAxes(std::span<StridedView> views, int least_rank, bool keep_last) {
  const int rank = views[0].rank();
  int kept = 0;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t dim = views[0].dims[axis];
    const bool pinned = keep_last && axis == rank - 1;
    if (dim == 1 && !pinned) continue;
    const bool merges =
        kept > 0 && !pinned && std::ranges::all_of(views, [&](const StridedView& view) {
          return view.strides[kept - 1] == view.strides[axis] * dim;
        });
    if (!merges) ++kept;
    for (StridedView& view : views) {
      view.dims[kept - 1] = merges ? view.dims[kept - 1] * dim : dim;
      view.strides[kept - 1] = view.strides[axis];
    }
  }
  for (StridedView& view : views) {
    view.dims.resize(kept);
    view.strides.resize(kept);
    view.dims.insert(view.dims.begin(), std::max(0, least_rank - kept), 1);
    view.strides.insert(view.strides.begin(), std::max(0, least_rank - kept), 0);
  }
}

std::optional<StridedView> Compose(StridedView inner, StridedView outer) {
  CollapseAxes({&inner, 1}, 1);
  const StridedView dense = StridedView::Dense(inner.dims);
  Ints lowest(inner.rank());
  for (int j = 0; j < inner.rank(); ++j)
    lowest[j] = outer.offset / dense.strides[j] % inner.dims[j];
  Ints highest = lowest;
  outer.offset = OffsetOf(inner, inner.rank(), outer.offset);
  for (int axis = 0; axis < outer.rank(); ++axis) {
    int64_t& stride = outer.strides[axis];
    if (stride == 0 || outer.dims[axis] == 1) continue;
    int j = 0;
    while (dense.strides[j] > std::abs(stride)) ++j;
    if (stride % dense.strides[j] != 0) return std::nullopt;
    const int64_t step = stride / dense.strides[j];
    (step > 0 ? highest : lowest)[j] += step * (outer.dims[axis] - 1);
    if (lowest[j] < 0 || highest[j] >= inner.dims[j]) return std::nullopt;
    stride = step * inner.strides[j];
  }
  return outer;
}

Ints AllOffsets(const StridedView& view) {
  Ints offsets(view.count(), view.offset);
  if (offsets.empty()) return offsets;
  int64_t filled = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    const int64_t block = filled;
    for (; filled < block * view.dims[axis]; ++filled) {
      offsets[filled] = offsets[filled - block] + view.strides[axis];
    }
  }
  return offsets;
}

}  // namespace runnel
