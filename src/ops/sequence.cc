#include "ops/sequence.h"

namespace runnel {

Sequence::Sequence(DType dtype, const Shape& element_shape, int64_t size)
    : dtype(dtype), element_shape(element_shape) {
  Require(size >= 0, "the size {} is negative", size);
  items.resize(size);
}

Tensor Sequence::Get(DType wanted, int64_t index, const Shape& hint) const {
  Require(wanted == dtype, "expected elements of {}, but they are {}", wanted, dtype);
  Require(index >= 0 && index < size(), "the index {} is outside [0, {})", index, size());
  if (items[index]) return items[index];
  Shape shape = Unify(element_shape, hint);
  for (auto item = items.begin(); item != items.end() && !shape.known(); ++item) {
    if (*item) shape = Unify(shape, item->shape());
  }
  Require(shape.known(), "element {} was never written, and its shape {} is not fully known", index,
          shape);
  return Tensor::Zeros(dtype, shape);
}

void Sequence::Set(int64_t index, const Tensor& item, bool grow) {
  Require(item.dtype() == dtype && item.shape().CompatibleWith(element_shape),
          "expected an element of {} {}, got {} {}", dtype, element_shape, item.dtype(),
          item.shape());
  if (grow && index >= size()) items.resize(index + 1);
  Require(index >= 0 && index < size(), "the index {} is outside [0, {})", index, size());
  items[index] = item.Retained();
}

Tensor Sequence::Stack(DType wanted, IntSpan indices, const Shape& hint) const {
  const Shape shape =
      indices.empty() ? Unify(element_shape, hint) : Get(wanted, indices[0], hint).shape();
  Require(shape.known(), "there are no elements, and their shape {} is not fully known", shape);
  Tensor stacked(wanted, shape.Inserting(0, std::ssize(indices)));
  for (int64_t offset = 0; const int64_t index : indices) {
    const Tensor item = Get(wanted, index, shape);
    Unify(shape, item.shape());
    CopyElements(item, 0, stacked, offset, item.count());
    offset += item.count();
  }
  return stacked;
}

Value* Row(Builder& b, Value* stacked, int64_t index) {
  return b.Reshape(b.Narrow(stacked, 0, index, 1), stacked->shape.Slice(1));
}

}  // namespace runnel
