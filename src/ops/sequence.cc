#include "ops/sequence.h"

#include "core/thread_pool.h"

namespace runnel {
namespace {

// Bundles within bundles are summed and freed by recursion.
constexpr int kMaxNesting = 100;

}  // namespace

void Bundle::NoteNesting(const Tensor& item) {
  for (int64_t i = 0; item.dtype() == DType::kVariant && i < item.count(); ++i) {
    if (const auto* inner = dynamic_cast<const Bundle*>(item.data<Handle>()[i].get()))
      depth = std::max(depth, inner->depth + 1);
    Require(depth <= kMaxNesting, "lists are nested more than {} deep", kMaxNesting);
  }
}

Tensor MakeOptional(std::vector<Tensor> items) {
  const auto optional = std::make_shared<Optional>();
  for (const Tensor& item : items) optional->NoteNesting(item);
  optional->items = std::move(items);
  return Tensor::OfObject(DType::kVariant, optional);
}

Sequence::Sequence(DType dtype, const Shape& element_shape, int64_t size)
    : dtype(dtype), element_shape(element_shape) {
  Resize(size);
}

void Sequence::Resize(int64_t size) {
  Require(size >= 0 && size <= INT32_MAX, "cannot hold {} elements", size);
  items.resize(size);
}

Tensor Sequence::Get(DType wanted, int64_t index, const Shape& hint) const {
  Require(wanted == dtype, "expected elements of {}, but they are {}", wanted, dtype);
  Require(index >= 0 && index < size(), "the index {} is outside [0, {})", index, size());
  if (const Tensor& item = items[index]) {
    Require(item.shape().CompatibleWith(hint), "expected element {} to have the shape {}, got {}",
            index, hint, item.shape());
    return item;
  }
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
  NoteNesting(item);
  if (grow && index >= size()) Resize(index + 1);
  Require(index >= 0 && index < size(), "the index {} is outside [0, {})", index, size());
  items[index] = item.Retained();
}

void Sequence::Push(const Tensor& item) {
  Require(capacity < 0 || size() < capacity, "there is no room for more than {} elements",
          capacity);
  Set(size(), item, true);
}

Tensor Sequence::Pop(DType wanted, const Shape& hint) {
  Require(size() > 0, "there is no element to pop");
  Tensor item = Get(wanted, size() - 1, hint);
  items.pop_back();
  return item;
}

Tensor Sequence::Stack(DType wanted, IntSpan indices, const Shape& hint) const {
  const Shape shape =
      indices.empty() ? Unify(element_shape, hint) : Get(wanted, indices[0], hint).shape();
  Require(shape.known(), "there are no elements, and their shape {} is not fully known", shape);
  Tensor stacked(wanted, shape.Inserting(0, std::ssize(indices)));
  ParallelFor(std::ssize(indices), MemoryNanoseconds(2 * stacked.bytes()),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) {
                  const Tensor item = Get(wanted, indices[i], shape);
                  CopyElements(item, 0, stacked, i * item.count(), item.count());
                }
              });
  return stacked;
}

Tensor Sequence::Concat(DType wanted, const Shape& hint, Ints& lengths) const {
  Require(wanted == dtype, "expected elements of {}, but they are {}", wanted, dtype);
  Shape shape = Unify(element_shape, hint);
  Require(shape.rank() != 0, "cannot concatenate scalars");
  const int64_t usual = shape.has_rank() ? std::exchange(shape[0], kUnknownDim) : kUnknownDim;
  lengths.resize(size(), usual);
  int64_t total = 0;
  for (int64_t i = 0; i < size(); ++i) {
    if (const Tensor& item = items[i]) {
      Require(item.rank() > 0, "cannot concatenate scalars");
      shape = Unify(shape, item.shape());
      lengths[i] = std::exchange(shape[0], kUnknownDim);
    }
    Require(lengths[i] >= 0, "element {} was never written, and its length is not known", i);
    total = AddDims(total, lengths[i]);
  }
  if (shape.has_rank()) shape[0] = total;
  Require(shape.known(), "no element was written, and their shape {} is not fully known", shape);
  Tensor joined(dtype, shape);
  const int64_t width = shape.Count(1, shape.rank());
  for (int64_t i = 0, offset = 0; i < size(); offset += lengths[i++] * width) {
    const int64_t count = lengths[i] * width;
    CopyElements(items[i] ? items[i] : Tensor::Zeros(dtype, {count}), 0, joined, offset, count);
  }
  return joined;
}

std::vector<Tensor> RowsOf(const Tensor& tensor, int64_t count) {
  Require(tensor.rank() > 0 && tensor.dim(0) == count, "expected {} rows, got the shape {}", count,
          tensor.shape());
  const Tensor kept = tensor.Retained();
  const Shape shape = tensor.shape().Slice(1);
  std::vector<Tensor> rows;
  rows.reserve(count);
  for (int64_t i = 0; i < count; ++i) rows.push_back(kept.View(shape, i * shape.count()));
  return rows;
}

std::vector<Tensor> PiecesOf(const Tensor& tensor, const Tensor& lengths) {
  const Ints sizes = lengths.ToInts();
  int64_t total = 0;
  for (const int64_t size : sizes) total = AddDims(total, size);
  if (lengths.rank() != 1 || tensor.rank() == 0 || total != tensor.dim(0)) {
    Fail(Code::kInvalidArgument, "cannot split the shape {} into pieces of the lengths {}",
         tensor.shape(), ListToString(sizes));
  }
  const Tensor kept = tensor.Retained();
  Shape shape = tensor.shape();
  std::vector<Tensor> pieces;
  for (int64_t offset = 0; const int64_t size : sizes) {
    shape[0] = size;
    offset += pieces.emplace_back(kept.View(shape, offset)).count();
  }
  return pieces;
}

Value* Row(Builder& b, Value* stacked, int64_t index) {
  return b.Reshape(b.Narrow(stacked, 0, index, 1), stacked->shape.Slice(1));
}

}  // namespace runnel
