// Ops that cut a tensor into the elements of a list, and join them again.
#include <numeric>

#include "ops/family.h"
#include "ops/list.h"

namespace runnel {
namespace {

void Fill(const Context& x, const std::vector<Tensor>& items) {
  Sequence& list = NewList(x, x.in(0).dtype(), x.in(1), std::ssize(items));
  for (int64_t i = 0; const Tensor& item : items) list.Set(i++, item, false);
}

void Scatter(Sequence& list, const Tensor& rows, const Tensor& indices, bool grow) {
  Require(indices.rank() == 1, "expected a vector of indices, got the shape {}", indices.shape());
  for (int64_t i = 0; const Tensor& row : RowsOf(rows, indices.count()))
    list.Set(indices.data<int32_t>()[i++], row, grow);
}

void RunScatter(Context& x) {
  const int64_t size = x.in(3).ToInt();
  Scatter(NewList(x, x.in(0).dtype(), x.in(2), size == -1 ? 0 : size), x.in(0), x.in(1),
          size == -1);
}

void RunStack(Context& x) {
  const Sequence& list = ListIn(x.in(0));
  const int64_t expected = x.call().Int("num_elements");
  Require(expected < 0 || expected == list.size(), "expected a list of {} elements, got {}",
          expected, list.size());
  Ints all(list.size());
  std::iota(all.begin(), all.end(), 0);
  x.out() = list.Stack(x.call().out_dtype(), all, ElementShape(x.in(1)));
}

void RunConcat(Context& x) {
  Ints lengths = x.in(2).ToInts();
  x.out() = ListIn(x.in(0)).Concat(x.call().out_dtype(), ElementShape(x.in(1)), lengths);
  x.out(1) = Tensor::OfInts(lengths);
}

void ConcatShape(Call& c) {
  c.out() = KnownElementShape(c, 1);
  if (c.out().rank() > 0) c.out()[0] = kUnknownDim;
  c.out(1) = Shape::OfRank(1);
}

Lowered ForwardStack(Builder& b, const Call& c) {
  const std::optional<KnownList> list = KnownList::Of(c.inputs[0]);
  if (!list || list->size == 0 ||
      (c.Int("num_elements") >= 0 && c.Int("num_elements") != list->size))
    return {};
  if (list->stacked && list->written.empty()) return list->stacked;
  // Beyond this, elements that were never written are better left to run time.
  if (list->written.empty() || list->size > 2 * std::ssize(list->written) + 64) return {};
  Values items;
  for (int64_t i = 0; i < list->size; ++i) {
    if (!items.emplace_back(list->Item(b, i, c.out_dtype(), list->written.begin()->second->shape)))
      return {};
  }
  return b("Pack", std::move(items));
}

Value* RowShape(Builder& b, Value* x) {
  return b("Slice", {b("Shape", {x}), b.Vector({1}), b.Vector({-1})});
}

Value* GatherLike(Builder& b, Value* list, Value* indices, Value* rows) {
  return b("TensorListGather", {list, indices, RowShape(b, rows)}, OfDType(rows));
}

// An element that was read more than once gets the sum.
Values GatherGradient(Builder& b, const Call& c, const Values& dy) {
  const Values read = b.Emit("Unique", {c.inputs[1]});
  Value* sums = b("UnsortedSegmentSum", {dy[0], read[1], b("Size", {read[0]})});
  Value* shape = ElementShapeOf(b, c.inputs[0]);
  return {b("TensorListScatterV2", {sums, read[0], shape, b("TensorListLength", {c.inputs[0]})}),
          nullptr, nullptr};
}

Values SplitGradient(Builder& b, const Call& c, const Values& dy) {
  Value* shape =
      b.Concat({b.Constant(Tensor::OfInts({{-1}}, DType::kInt32)), RowShape(b, c.inputs[0])}, 0);
  return {b("TensorListConcatV2", {dy[0], shape, c.inputs[2]}, OfDType(c.inputs[0])), nullptr,
          nullptr};
}

constexpr Op kOps[] = {
    {.signature = "TensorListFromTensor(tensor: element_dtype, element_shape: shape_type) -> "
                  "(output_handle: variant) {shape_type: indices}",
     .summary = "The rows of a tensor, as a list.",
     .shape =
         [](Call& c) {
           c.ShapeOfLeastRank(0, 1);
           ScalarShapes(c);
         },
     .run = [](Context& x) { Fill(x, RowsOf(x.in(0), x.in(0).rank() > 0 ? x.in(0).dim(0) : 1)); },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       const int64_t count = c.shape(0).rank() > 0 ? c.shape(0)[0] : kUnknownDim;
       return {b("TensorListStack", {dy[0], RowShape(b, c.inputs[0])},
                 OfDType(c.inputs[0]).With({{"num_elements", count}})),
               nullptr};
     },
     .traits = kListTraits | kKeepsInputs},
    {.signature = "TensorListStack(input_handle: variant, element_shape: int32) -> (tensor: "
                  "element_dtype) {element_dtype: type, num_elements: int = -1}",
     .summary = "The elements of a list, as the rows of one tensor.",
     .shape = [](Call& c) { c.out() = WithRows(c.Int("num_elements"), KnownElementShape(c, 1)); },
     .lower = ForwardStack,
     .run = RunStack,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("TensorListFromTensor", {dy[0], c.inputs[1]}), nullptr};
     },
     .traits = kListTraits},
    {.signature =
         "TensorListScatterV2(tensor: element_dtype, indices: int32, element_shape: shape_type, "
         "num_elements: int32) -> (output_handle: variant) {shape_type: indices}",
     .summary = "A list with the rows of a tensor at the given indices; a size of -1 fits them.",
     .shape = ScalarShapes,
     .run = RunScatter,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {GatherLike(b, dy[0], c.inputs[1], c.inputs[0]), nullptr, nullptr, nullptr};
     },
     .traits = kListTraits | kKeepsInputs},
    {.signature = "TensorListScatterIntoExistingList(input_handle: variant, tensor: element_dtype, "
                  "indices: int32) -> (output_handle: variant)",
     .summary = "The list with the rows of a tensor at the given indices, and longer if need be.",
     .shape = ScalarShapes,
     .run = [](Context& x) { Scatter(TakeList(x), x.in(1), x.in(2), true); },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       Value* rest = b(c.op->name(), {dy[0], b("ZerosLike", {c.inputs[1]}), c.inputs[2]});
       return {ResizedLike(b, rest, c.inputs[0]), GatherLike(b, dy[0], c.inputs[2], c.inputs[1]),
               nullptr};
     },
     .traits = kListTraits | kKeepsInputs},
    {.signature = "TensorListGather(input_handle: variant, indices: int32, element_shape: int32) "
                  "-> (values: element_dtype) {element_dtype: type}",
     .summary = "The given elements of a list, as the rows of one tensor.",
     .shape = [](Call& c) { c.out() = WithRows(c.shape(1).count(), KnownElementShape(c, 2)); },
     .run =
         [](Context& x) {
           x.out() =
               ListIn(x.in(0)).Stack(x.call().out_dtype(), x.in(1).ToInts(), ElementShape(x.in(2)));
         },
     .gradient = GatherGradient,
     .traits = kListTraits},
    {.signature = "TensorListSplit(tensor: element_dtype, element_shape: shape_type, lengths: "
                  "int64) -> (output_handle: variant) {shape_type: indices}",
     .summary = "A list of the pieces of a tensor, cut to the given lengths along its first axis.",
     .shape = ScalarShapes,
     .run = [](Context& x) { Fill(x, PiecesOf(x.in(0), x.in(2))); },
     .gradient = SplitGradient,
     .traits = kListTraits | kKeepsInputs},
    {.signature = "TensorListConcatV2(input_handle: variant, element_shape: shape_type, "
                  "leading_dims: int64) -> (tensor: element_dtype, lengths: int64) {element_dtype: "
                  "type, shape_type: indices}",
     .summary = "The elements of a list joined along their first axis, and their lengths.",
     .shape = ConcatShape,
     .run = RunConcat,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("TensorListSplit", {dy[0], b.Int32(-1), c.outputs[1]}), nullptr, nullptr};
     },
     .traits = kListTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
