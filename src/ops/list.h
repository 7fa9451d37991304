// Lists of tensors as values: what TensorFlow 2's loops keep their inputs and outputs in. Once a
// loop is unrolled, reads find their writes at compile time and the list disappears.
#pragma once

#include <map>
#include <optional>

#include "graph/context.h"
#include "ops/sequence.h"

namespace runnel {

inline constexpr uint32_t kListTraits = kAllocates | kAnyRank | kAnyShape;

inline const Sequence& ListIn(const Tensor& handle) {
  return handle.object<Sequence>("tensor list");
}

// These set the first output. The list that is taken is the first input, to be changed. It is
// copied only if someone else can still see it, so a loop that fills a list takes linear time.
Sequence& NewList(const Context& x, DType dtype, const Tensor& element_shape, int64_t size);
Sequence& TakeList(const Context& x);

// The shape that a vector holds. The scalar -1 stands for an unknown rank.
Shape ElementShape(const Tensor& given);
// What is known of the elements that a call reads from its first input. `hint` is the input that
// tells their shape, which the kernel must hold them to.
Shape KnownElementShape(const Call& c, int hint);

// For gradients.
inline Attrs OfDType(const Value* element) { return {{"element_dtype", element->dtype}}; }
inline Value* ElementShapeOf(Builder& b, Value* list) {
  return b("TensorListElementShape", {list}, {{"shape_type", DType::kInt32}});
}
inline Value* ResizedLike(Builder& b, Value* list, Value* like) {
  return b("TensorListResize", {list, b("TensorListLength", {like})});
}

// What the compiler can see of a list: its size, the writes to it, and the tensor that it began as.
struct KnownList {
  static std::optional<KnownList> Of(const Value* list);

  // An element that was never written is zeros of `shape`; null if that is not known.
  Value* Item(Builder& b, int64_t index, DType dtype, const Shape& shape) const;

  int64_t size = -1;
  std::map<int64_t, Value*> written;
  Value* stacked = nullptr;
  Value* element_shape = nullptr;
};

}  // namespace runnel
