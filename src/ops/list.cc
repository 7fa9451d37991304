#include "ops/list.h"

#include "graph/known_dims.h"

namespace runnel {
namespace {

Shape KnownShapeIn(const Value* given) {
  return given->shape.rank() == 1 ? KnownDims(given) : Shape::Unknown();
}

}  // namespace

Sequence& NewList(const Context& x, DType dtype, const Tensor& element_shape, int64_t size) {
  const auto list = std::make_shared<Sequence>(dtype, ElementShape(element_shape), size);
  x.out() = Tensor::OfObject(DType::kVariant, list);
  return *list;
}

Sequence& TakeList(const Context& x) {
  Tensor& handle = x.out() = x.Take(0);
  if (!handle.buffer().unique() || handle.item<Handle>().use_count() > 1)
    handle = Tensor::OfObject(DType::kVariant, std::make_shared<Sequence>(ListIn(handle)));
  return handle.object<Sequence>("tensor list");
}

Shape ElementShape(const Tensor& given) {
  if (given.rank() == 0 && given.ToInt() == -1) return Shape::Unknown();
  const Ints dims = given.ToInts();
  if (given.rank() != 1 || std::ranges::any_of(dims, [](int64_t dim) { return dim < kUnknownDim; }))
    Fail(Code::kInvalidArgument, "{} is not the shape of an element", ListToString(dims));
  return dims;
}

Shape KnownElementShape(const Call& c, int hint) {
  // A write keeps the shape that its list was made with, and holds the element to it.
  constexpr int kMostWrites = 16;
  const Call* maker = c.inputs[0]->producer;
  for (int i = 0; i < kMostWrites && maker &&
                  (maker->Is("TensorListSetItem") || maker->Is("TensorListPushBack"));
       ++i)
    maker = maker->inputs[0]->producer;
  Shape shape = KnownShapeIn(c.inputs[hint]);
  if (maker && (maker->Is("TensorListReserve") || maker->Is("EmptyTensorList")))
    return Unify(shape, KnownShapeIn(maker->inputs[0]));
  if (maker && maker->Is("TensorListFromTensor"))
    return Unify(shape, KnownShapeIn(maker->inputs[1]));
  return shape;
}

std::optional<KnownList> KnownList::Of(const Value* list) {
  KnownList known;
  for (const Call* set = nullptr; (set = list->From("TensorListSetItem")); list = set->inputs[0]) {
    if (!set->constant(1)) return std::nullopt;
    known.written.try_emplace(set->constant(1)->ToInt(), set->inputs[2]);
  }
  if (const Call* from = list->From("TensorListFromTensor");
      from && from->shape(0).known() && from->shape(0).rank() > 0) {
    known.stacked = from->inputs[0];
    known.element_shape = from->inputs[1];
    known.size = from->shape(0)[0];
  } else if (const Call* reserve = list->From("TensorListReserve");
             reserve && reserve->constant(1)) {
    known.size = reserve->constant(1)->ToInt();
    known.element_shape = reserve->inputs[0];
  }
  const bool in_range = known.written.empty() || (known.written.begin()->first >= 0 &&
                                                  known.written.rbegin()->first < known.size);
  return known.size >= 0 && in_range ? std::optional(known) : std::nullopt;
}

Value* KnownList::Item(Builder& b, int64_t index, DType dtype, const Shape& shape) const {
  if (index < 0 || index >= size) return nullptr;
  if (const auto found = written.find(index); found != written.end()) return found->second;
  if (stacked) return Row(b, stacked, index);
  return shape.known() ? b("Fill", {b.Vector(shape.ToInts()), b.Constant(Tensor::Scalar(dtype, 0))})
                       : nullptr;
}

}  // namespace runnel
