// What the ops that read or write by index share.
#pragma once

#include "graph/builder.h"
#include "graph/context.h"
#include "kernels/indexed_copy.h"

namespace runnel {

// Indices into `size` rows, which it checks. The result may lie in the scratch memory, as below.
IntSpan CheckedRows(const Context& x, const Tensor& indices, int64_t size,
                    bool may_be_negative = false);

// The last axis of `positions` holds indices into as many leading axes of `shape`. Returns the rows
// that they name, when those axes are seen as one. A position outside the shape is an error, or a
// negative row if the call's "bad_indices_policy" says so.
IntSpan RowsAtPositions(const Context& x, const Tensor& positions, const Shape& shape);

// The shape of the slices of a tensor at `positions`.
Shape SlicesAt(const Shape& positions, const Shape& shape);

// Checks inputs `first` and `first + 1` as positions and updates, and applies them to `target`.
void ScatterAtPositions(const Context& x, Combine how, int first, const Tensor& target);

// Makes the first input the first output, to be changed. It is copied unless this is its last use
// and nothing shares it. The op needs the trait kAllocates.
const Tensor& TakeForUpdate(const Context& x);

// The lowering of an update through a reference, to the op of the same name on a resource.
inline Lowered LowerToResource(Builder& b, const Call& c) {
  b.Emit(fmt::format("Resource{}", c.op->name()), c.inputs, c.attrs);
  return c.inputs[0];
}

// Writes to a tensor of 16, 32 or 64-bit integers, whichever an op's attribute has chosen.
class IndexWriter {
 public:
  // No index will be above `most`. Throws if that does not fit.
  IndexWriter(const Tensor& to, int64_t most);

  void Set(int64_t i, int64_t index) const {
    if (size_ == 4) {
      static_cast<int32_t*>(data_)[i] = static_cast<int32_t>(index);
    } else if (size_ == 8) {
      static_cast<int64_t*>(data_)[i] = index;
    } else {
      static_cast<uint16_t*>(data_)[i] = static_cast<uint16_t>(index);
    }
  }

 private:
  void* data_;
  int size_;
};

}  // namespace runnel
