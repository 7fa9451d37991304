#include "kernels/strided_copy.h"

#include <algorithm>

#include "core/thread_pool.h"

namespace runnel {
namespace {

constexpr int64_t kTileElements = 4096;  // Both sides of a tile fit in the first-level cache.
constexpr int64_t kTransposeSide = 64;

PlaneCopy PlaneCopyFor(DType dtype) {
  if (dtype == DType::kString) return CopyPlaneByElement<TString>;
  return IsHandle(dtype) ? CopyPlaneByElement<Handle> : BitwisePlaneCopy(ElementSize(dtype));
}

}  // namespace

StridedCopy::StridedCopy(DType dtype, const StridedView& from)
    : StridedCopy(dtype, from, StridedView::Dense(from.dims)) {}

StridedCopy::StridedCopy(DType dtype, StridedView from, StridedView to)
    : views_{std::move(from), std::move(to)},
      element_size_(ElementSize(dtype)),
      copy_(PlaneCopyFor(dtype)),
      count_(views_[0].count()) {
  if (count_ == 0) return;
  CollapseAxes(views_, 2);
  const int row_axis = views_[0].rank() - 2;
  const Ints& strides = views_[0].strides;
  // In a transpose, the axis along which the source is dense becomes the plane's rows.
  const auto dense_axis = std::ranges::find(strides, 1) - strides.begin();
  const bool transposes = strides.back() > 1 && dense_axis <= row_axis;
  if (transposes) {
    for (StridedView& view : views_) {
      std::swap(view.dims[dense_axis], view.dims[row_axis]);
      std::swap(view.strides[dense_axis], view.strides[row_axis]);
    }
  }
  const int64_t rows = views_[0].dims[row_axis];
  const int64_t columns = views_[0].dims.back();
  tile_columns_ =
      std::min(columns, kTileElements / (transposes ? std::min(rows, kTransposeSide) : 1));
  tile_rows_ = std::min(rows, kTileElements / tile_columns_);
  row_tiles_ = CeilDiv(rows, tile_rows_);
  column_tiles_ = CeilDiv(columns, tile_columns_);
  tiles_ = count_ / (rows * columns) * row_tiles_ * column_tiles_;
}

void StridedCopy::Run(const void* from, void* to) const {
  const auto& [source, target] = views_;
  const int r = source.rank() - 2;
  const int c = r + 1;
  const auto copy_tile = [&](int64_t plane, int64_t row, int64_t column) {
    const auto start = [&](const StridedView& view) {
      return (OffsetOf(view, r, plane) + row * view.strides[r] + column * view.strides[c]) *
             element_size_;
    };
    copy_({std::min(tile_rows_, source.dims[r] - row),
           std::min(tile_columns_, source.dims[c] - column), source.strides[r], source.strides[c],
           target.strides[r], target.strides[c]},
          static_cast<const char*>(from) + start(source), static_cast<char*>(to) + start(target));
  };
  if (tiles_ == 1) return copy_tile(0, 0, 0);
  ParallelFor(tiles_,
              MemoryNanoseconds(count_ * element_size_) + 10.0 * static_cast<double>(tiles_),
              [&](int64_t begin, int64_t end) {
                for (int64_t tile = begin; tile < end; ++tile) {
                  const int64_t strip = tile / column_tiles_;
                  copy_tile(strip / row_tiles_, strip % row_tiles_ * tile_rows_,
                            tile % column_tiles_ * tile_columns_);
                }
              });
}

void CopyInParallel(const Tensor& from, const Tensor& to) {
  ParallelFor(to.count(), MemoryNanoseconds(2 * to.bytes()), [&](int64_t begin, int64_t end) {
    CopyElements(from, begin, to, begin, end - begin);
  });
}

void FillWith(const Tensor& scalar, const Tensor& to) {
  const PlaneCopy copy = PlaneCopyFor(to.dtype());
  ParallelFor(to.count(), MemoryNanoseconds(to.bytes()), [&](int64_t begin, int64_t end) {
    copy({1, end - begin, 0, 0, 0, 1}, scalar.data(),
         to.data<char>() + begin * ElementSize(to.dtype()));
  });
}

void FillWithZeros(const Tensor& to) {
  if (!IsPlain(to.dtype())) return FillWith(Tensor(to.dtype(), {}), to);
  ParallelFor(to.bytes(), MemoryNanoseconds(to.bytes()), [&](int64_t begin, int64_t end) {
    std::fill(to.data<char>() + begin, to.data<char>() + end, 0);
  });
}

}  // namespace runnel
