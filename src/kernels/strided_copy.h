#pragma once

#include "core/tensor.h"
#include "kernels/plane_copy.h"
#include "kernels/strided_view.h"

namespace runnel {

// A copy between two views of equal dims, of any dtype: slices, transposes, broadcasts, concats.
class StridedCopy {
 public:
  StridedCopy(DType dtype, StridedView from, StridedView to);
  // To a dense array.
  StridedCopy(DType dtype, const StridedView& from);

  void Run(const void* from, void* to) const;

 private:
  StridedView views_[2];  // From and to. The last two axes are the plane.
  int64_t element_size_;
  PlaneCopy copy_;
  int64_t count_;
  // Each plane is cut into tiles, which threads share.
  int64_t tile_rows_ = 1, tile_columns_ = 1;
  int64_t row_tiles_ = 0, column_tiles_ = 0, tiles_ = 0;
};

// These need no preparation. The tensors have one dtype.
void CopyInParallel(const Tensor& from, const Tensor& to);
void FillWith(const Tensor& scalar, const Tensor& to);
void FillWithZeros(const Tensor& to);

}  // namespace runnel
