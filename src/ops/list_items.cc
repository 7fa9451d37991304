// Ops that make a list, and read and write its elements one by one.
#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/list.h"

namespace runnel {
namespace {

Lowered ForwardItem(Builder& b, const Call& c) {
  // Within a loop, this gives the element a known shape. The index is a constant there while the
  // compiler still takes it for invariant.
  const Value* outer = c.inputs[0]->captured;
  const Call* from = (outer ? outer : c.inputs[0])->From("TensorListFromTensor");
  if (from && c.shape(1) == Shape() && from->shape(0).rank() > 0) {
    const std::optional<double> index = c.inputs[1]->AsNumber();
    if (!index || (outer && *index >= 0 && *index < static_cast<double>(from->shape(0)[0])))
      return b("Gather", {from->inputs[0], c.inputs[1]});
  }
  const std::optional<KnownList> list = c.constant(1) ? KnownList::Of(c.inputs[0]) : std::nullopt;
  Value* item = list ? list->Item(b, c.constant(1)->ToInt(), c.out_dtype(), c.out()) : nullptr;
  return item ? item : Lowered();
}

Lowered ForwardPop(Builder& /*b*/, const Call& c) {
  const Call* push = c.inputs[0]->From("TensorListPushBack");
  return push ? push->inputs : Lowered();
}

Lowered ForwardElementShape(Builder& b, const Call& c) {
  const std::optional<KnownList> list = KnownList::Of(c.inputs[0]);
  return list ? b.Cast(list->element_shape, c.out_dtype()) : Lowered();
}

void RunElementShape(Context& x) {
  const Shape& shape = ListIn(x.in(0)).element_shape;
  const DType dtype = x.call().out_dtype();
  x.out() = shape.has_rank() ? Tensor::OfInts(shape.sizes(), dtype) : Tensor::Scalar(dtype, -1);
}

Values GetItemGradient(Builder& b, const Call& c, const Values& dy) {
  Value* blank =
      b("TensorListReserve", {ElementShapeOf(b, c.inputs[0]), b("TensorListLength", {c.inputs[0]})},
        OfDType(dy[0]));
  return {b("TensorListSetItem", {blank, c.inputs[1], dy[0]}), nullptr, nullptr};
}

Values SetItemGradient(Builder& b, const Call& c, const Values& dy) {
  Value* index = c.inputs[1];
  Value* item = c.inputs[2];
  Value* rest = b("TensorListSetItem", {dy[0], index, b("ZerosLike", {item})});
  return {c.Bool("resize_if_index_out_of_bounds") ? ResizedLike(b, rest, c.inputs[0]) : rest,
          nullptr, b("TensorListGetItem", {dy[0], index, b("Shape", {item})}, OfDType(item))};
}

constexpr Op kOps[] = {
    {.signature = "TensorListReserve(element_shape: shape_type, num_elements: int32) -> (handle: "
                  "variant) {element_dtype: type, shape_type: indices}",
     .summary = "A list of a given length, with nothing written yet.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) { NewList(x, x.call().Type("element_dtype"), x.in(0), x.in(1).ToInt()); },
     .traits = kListTraits},
    {.signature = "EmptyTensorList(element_shape: shape_type, max_num_elements: int32) -> (handle: "
                  "variant) {element_dtype: type, shape_type: indices}",
     .summary = "A list with no elements, which may grow to `max_num_elements` unless that is -1.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) {
           NewList(x, x.call().Type("element_dtype"), x.in(0), 0).capacity = x.in(1).ToInt();
         },
     .traits = kListTraits},
    {.signature = "TensorListGetItem(input_handle: variant, index: int32, element_shape: int32) -> "
                  "(item: element_dtype) {element_dtype: type}",
     .summary = "One element of a list.",
     .shape = [](Call& c) { c.out() = KnownElementShape(c, 2); },
     .lower = ForwardItem,
     .run =
         [](Context& x) {
           x.out() =
               ListIn(x.in(0)).Get(x.call().out_dtype(), x.in(1).ToInt(), ElementShape(x.in(2)));
         },
     .gradient = GetItemGradient,
     .traits = kListTraits},
    {.signature = "TensorListSetItem(input_handle: variant, index: int32, item: element_dtype) -> "
                  "(output_handle: variant) {resize_if_index_out_of_bounds: bool = false}",
     .summary = "The list with one element replaced.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) {
           TakeList(x).Set(x.in(1).ToInt(), x.in(2),
                           x.call().Bool("resize_if_index_out_of_bounds"));
         },
     .gradient = SetItemGradient,
     .traits = kListTraits | kKeepsInputs},
    {.signature = "TensorListPushBack(input_handle: variant, tensor: element_dtype) -> "
                  "(output_handle: variant)",
     .summary = "The list with one more element at its end.",
     .shape = ScalarShapes,
     .run = [](Context& x) { TakeList(x).Push(x.in(1)); },
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return b.Emit("TensorListPopBack", {dy[0], b("Shape", {c.inputs[1]})},
                         OfDType(c.inputs[1]));
         },
     .traits = kListTraits | kKeepsInputs},
    {.signature = "TensorListPopBack(input_handle: variant, element_shape: int32) -> "
                  "(output_handle: variant, tensor: element_dtype) {element_dtype: type}",
     .summary = "The list without its last element, and that element.",
     .shape =
         [](Call& c) {
           c.out(0) = Shape();
           c.out(1) = KnownElementShape(c, 1);
         },
     .lower = ForwardPop,
     .run =
         [](Context& x) {
           x.out(1) = TakeList(x).Pop(x.call().out_dtype(1), ElementShape(x.in(1)));
         },
     .gradient = [](Builder& b, const Call&, const Values& dy) -> Values {
       return {b("TensorListPushBack", dy), nullptr};
     },
     .traits = kListTraits},
    {.signature =
         "TensorListResize(input_handle: variant, size: int32) -> (output_handle: variant)",
     .summary = "The list cut to a length, or extended with elements that are not written yet.",
     .shape = ScalarShapes,
     .run = [](Context& x) { TakeList(x).Resize(x.in(1).ToInt()); },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {ResizedLike(b, dy[0], c.inputs[0]), nullptr};
     },
     .traits = kListTraits},
    {.signature = "TensorListElementShape(input_handle: variant) -> (element_shape: shape_type) "
                  "{shape_type: indices}",
     .summary = "What a list was told of its elements' shape; -1 if not even their rank.",
     .lower = ForwardElementShape,
     .run = RunElementShape,
     .gradient = NoGradient,
     .traits = kListTraits},
    {.signature = "TensorListLength(input_handle: variant) -> (length: int32)",
     .summary = "The number of elements in a list.",
     .shape = ScalarShapes,
     .lower =
         [](Builder& b, const Call& c) {
           const std::optional<KnownList> list = KnownList::Of(c.inputs[0]);
           return list ? b.Int32(list->size) : Lowered();
         },
     .run = [](Context& x) { *x.out<int32_t>() = static_cast<int32_t>(ListIn(x.in(0)).size()); },
     .gradient = NoGradient,
     .traits = kAnyRank | kAnyShape},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
