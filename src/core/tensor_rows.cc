// Cutting and joining tensors along their first axis.
#include "core/tensor.h"

namespace runnel {

Tensor Tensor::Slice(int64_t start, int64_t limit) const {
  Require(rank() > 0 && 0 <= start && start <= limit && limit <= dim(0),
          "the shape {} has no rows [{}, {})", shape_, start, limit);
  Shape shape = shape_;
  shape[0] = limit - start;
  return View(shape, start * shape_.Count(1, rank()));
}

Tensor Tensor::SubSlice(int64_t index) const {
  return Slice(index, index + 1).View(shape_.Slice(1));
}

namespace tensor {

Status Concat(std::span<const Tensor> tensors, Tensor* result) {
  return Catching([&] {
    Require(!tensors.empty(), "there is nothing to concatenate");
    const Tensor& first = tensors[0];
    int64_t rows = 0;
    for (const Tensor& part : tensors) {
      Require(part.rank() > 0, "a scalar cannot be concatenated");
      Require(part.dtype() == first.dtype() && part.shape().Slice(1) == first.shape().Slice(1),
              "cannot concatenate {} {} and {} {}", first.dtype(), first.shape(), part.dtype(),
              part.shape());
      rows = AddDims(rows, part.dim(0));
    }
    const Tensor whole(first.dtype(), first.shape().Slice(1).Inserting(0, rows));
    for (int64_t offset = 0; const Tensor& part : tensors) {
      CopyElements(part, 0, whole, offset, part.count());
      offset += part.count();
    }
    Required(result, "result") = whole;
  });
}

Status Split(const Tensor& tensor, const std::vector<int64_t>& sizes, std::vector<Tensor>* result) {
  return Catching([&] {
    std::vector<Tensor> parts;
    int64_t start = 0;
    for (const int64_t size : sizes) {
      parts.push_back(tensor.Slice(start, start + size).Copy());
      start += size;
    }
    Require(tensor.rank() > 0 && start == tensor.dim(0), "cannot split the shape {} into {} rows",
            tensor.shape(), ListToString(sizes));
    Required(result, "result") = std::move(parts);
  });
}

}  // namespace tensor
}  // namespace runnel
