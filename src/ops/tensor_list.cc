// Lists of tensors as values: what TensorFlow 2's loops keep their inputs and outputs in. Once a
// loop is unrolled, reads find their writes at compile time and the list disappears.
#include <numeric>

#include "kernels/vector_loops.h"
#include "ops/family.h"
#include "ops/sequence.h"

namespace runnel {
namespace {

const Sequence& ListOf(const Tensor& handle) { return handle.object<Sequence>("tensor list"); }

// A scalar stands for an unknown rank.
Shape ElementShape(const Tensor& given) {
  return given.rank() == 0 ? Shape::Unknown() : Shape(given.ToInts());
}

Shape KnownElementShape(const Call& c, int input) {
  return c.constant(input) ? ElementShape(*c.constant(input)) : Shape::Unknown();
}

Sequence& NewList(const Context& x, DType dtype, const Tensor& element_shape, int64_t size) {
  const auto list = std::make_shared<Sequence>(dtype, ElementShape(element_shape), size);
  x.out() = Tensor::OfObject(DType::kVariant, list);
  return *list;
}

void RunFromTensor(Context& x) {
  const Tensor& stacked = x.in(0).Retained();
  Require(stacked.rank() > 0, "cannot make a list from a scalar");
  Sequence& list = NewList(x, stacked.dtype(), x.in(1), stacked.dim(0));
  const Shape shape = stacked.shape().Slice(1);
  for (int64_t i = 0; i < list.size(); ++i)
    list.Set(i, stacked.View(shape, i * shape.count()), false);
}

// Makes the first input the first output, to be changed. It is copied only if someone else can
// still see it, so a loop that fills a list takes linear time.
Sequence& TakeList(const Context& x) {
  Tensor& handle = x.out() = x.Take(0);
  if (!handle.buffer().unique() || handle.item<Handle>().use_count() > 1) {
    handle = Tensor::OfObject(DType::kVariant, std::make_shared<Sequence>(ListOf(handle)));
  }
  return handle.object<Sequence>("tensor list");
}

void RunPush(Context& x) {
  Sequence& list = TakeList(x);
  Require(list.size() != list.capacity, "the list is full, with {} elements", list.size());
  list.Set(list.size(), x.in(1), true);
}

void RunPop(Context& x) {
  Sequence& list = TakeList(x);
  Require(list.size() > 0, "the list is empty");
  x.out(1) = list.Get(x.call().out_dtype(1), list.size() - 1, ElementShape(x.in(1)));
  list.items.pop_back();
}

void RunZerosLike(Context& x) {
  for (Tensor& item : TakeList(x).items) {
    if (item) item = Tensor::Zeros(item.dtype(), item.shape());
  }
}

void RunAdd(Context& x) {
  const Sequence& other = ListOf(x.in(1));
  Sequence& sum = TakeList(x);
  Require(sum.size() == other.size() && sum.dtype == other.dtype,
          "cannot add a list of {} {} to one of {} {}", other.size(), other.dtype, sum.size(),
          sum.dtype);
  if (!IsFloating(sum.dtype)) FailUnsupported(sum.dtype);
  const MapLoop add = VectorFunction(Simd::kAdd, sum.dtype).loop;
  for (int64_t i = 0; i < sum.size(); ++i) {
    Tensor& item = sum.items[i];
    const Tensor& term = other.items[i];
    if (item && term) {
      Tensor total(sum.dtype, Unify(item.shape(), term.shape()));
      add(item.data(), term.data(), nullptr, total.data(), total.count());
      item = std::move(total);
    } else if (term) {
      item = term;
    }
  }
}

void RunStack(Context& x) {
  const Sequence& list = ListOf(x.in(0));
  const int64_t expected = x.call().Int("num_elements");
  Require(expected < 0 || expected == list.size(), "expected a list of {} elements, got {}",
          expected, list.size());
  Ints all(list.size());
  std::iota(all.begin(), all.end(), 0);
  x.out() = list.Stack(x.call().out_dtype(), all, ElementShape(x.in(1)));
}

// What the compiler can see of a list: its size, the writes to it, and the tensor that it began as.
struct KnownList {
  static std::optional<KnownList> Of(const Value* list) {
    KnownList known;
    for (const Call* set = nullptr; (set = list->From("TensorListSetItem"));
         list = set->inputs[0]) {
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

  // An element that was never written is zeros of `shape`; null if that is not known.
  Value* Item(Builder& b, int64_t index, DType dtype, const Shape& shape) const {
    if (index < 0 || index >= size) return nullptr;
    if (const auto found = written.find(index); found != written.end()) return found->second;
    if (stacked) return Row(b, stacked, index);
    return shape.known()
               ? b("Fill", {b.Vector(shape.ToInts()), b.Constant(Tensor::Scalar(dtype, 0))})
               : nullptr;
  }

  int64_t size = -1;
  std::map<int64_t, Value*> written;
  Value* stacked = nullptr;
  Value* element_shape = nullptr;
};

Lowered ForwardItem(Builder& b, const Call& c) {
  // Within a loop, this gives the element a known shape.
  if (const Call* from = (c.inputs[0]->captured ? c.inputs[0]->captured : c.inputs[0])
                             ->From("TensorListFromTensor");
      from && !c.constant(1) && c.shape(1) == Shape() && from->shape(0).rank() > 0) {
    return b("Gather", {from->inputs[0], c.inputs[1]});
  }
  const std::optional<KnownList> list = c.constant(1) ? KnownList::Of(c.inputs[0]) : std::nullopt;
  Value* item = list ? list->Item(b, c.constant(1)->ToInt(), c.out_dtype(), KnownElementShape(c, 2))
                     : nullptr;
  return item ? item : Lowered();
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

Lowered ForwardPop(Builder& /*b*/, const Call& c) {
  const Call* push = c.inputs[0]->From("TensorListPushBack");
  return push ? push->inputs : Lowered();
}

Lowered ForwardZeros(Builder& b, const Call& c) {
  const std::optional<KnownList> list = KnownList::Of(c.inputs[0]);
  if (!list || std::ssize(list->written) != (list->stacked ? 0 : list->size) || list->size == 0)
    return {};
  Values items;
  for (const auto& [index, item] : list->written) {
    if (!item->shape.known() || item->shape != list->written.begin()->second->shape) return {};
    items.push_back(item);
  }
  return b(
      "TensorListFromTensor",
      {b("ZerosLike", {list->stacked ? list->stacked : b("Pack", items)}), list->element_shape});
}

// The gradient of a read is a list with one element written, which is added to a running sum.
Lowered ForwardAdd(Builder& b, const Call& c) {
  std::optional<KnownList> sum = KnownList::Of(c.inputs[0]);
  std::optional<KnownList> term = KnownList::Of(c.inputs[1]);
  if (!sum || !term || sum->size != term->size) return {};
  const bool swapped =
      term->stacked || (!sum->stacked && term->written.size() > sum->written.size());
  if (swapped) std::swap(sum, term);
  if (term->stacked) return {};
  Value* list = c.inputs[swapped];
  for (const auto& [index, item] : term->written) {
    Value* old = sum->Item(b, index, item->dtype, Shape::Unknown());
    list = b("TensorListSetItem", {list, b.Int32(index), old ? b("AddN", {old, item}) : item});
  }
  return list;
}

Lowered ForwardElementShape(Builder& b, const Call& c) {
  const std::optional<KnownList> list = KnownList::Of(c.inputs[0]);
  return list ? b.Cast(list->element_shape, c.out_dtype()) : Lowered();
}

void RunElementShape(Context& x) {
  const Shape& shape = ListOf(x.in(0)).element_shape;
  const DType dtype = x.call().out_dtype();
  x.out() = shape.has_rank() ? Tensor::OfInts(shape.sizes(), dtype) : Tensor::Scalar(dtype, -1);
}

constexpr uint32_t kListTraits = kAllocates | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "TensorListReserve(element_shape: shape_type, num_elements: int32) -> (handle: "
                  "variant) {element_dtype: type, shape_type: indices}",
     .summary = "A list of a given length, with nothing written yet.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) { NewList(x, x.call().Type("element_dtype"), x.in(0), x.in(1).ToInt()); },
     .traits = kListTraits},
    {.signature = "TensorListFromTensor(tensor: element_dtype, element_shape: shape_type) -> "
                  "(output_handle: variant) {shape_type: indices}",
     .summary = "The rows of a tensor, as a list.",
     .shape = ScalarShapes,
     .run = RunFromTensor,
     .traits = kListTraits | kKeepsInputs},
    {.signature = "TensorListGetItem(input_handle: variant, index: int32, element_shape: int32) -> "
                  "(item: element_dtype) {element_dtype: type}",
     .summary = "One element of a list.",
     .shape = [](Call& c) { c.out() = Shape::OfRank(KnownElementShape(c, 2).rank()); },
     .lower = ForwardItem,
     .run =
         [](Context& x) {
           x.out() =
               ListOf(x.in(0)).Get(x.call().out_dtype(), x.in(1).ToInt(), ElementShape(x.in(2)));
         },
     .traits = kListTraits},
    {.signature = "TensorListSetItem(input_handle: variant, index: int32, item: element_dtype) -> "
                  "(output_handle: variant) {"
                  "resize_if_index_out_of_bounds: bool = false}",
     .summary = "The list with one element replaced.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) {
           TakeList(x).Set(x.in(1).ToInt(), x.in(2),
                           x.call().Bool("resize_if_index_out_of_bounds"));
         },
     .traits = kListTraits | kKeepsInputs},
    {.signature = "EmptyTensorList(element_shape: shape_type, max_num_elements: int32) -> (handle: "
                  "variant) {element_dtype: type, shape_type: indices}",
     .summary = "A list with no elements, which may grow to `max_num_elements` unless that is -1.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) {
           NewList(x, x.call().Type("element_dtype"), x.in(0), 0).capacity = x.in(1).ToInt();
         },
     .traits = kListTraits},
    {.signature = "TensorListPushBack(input_handle: variant, tensor: element_dtype) -> "
                  "(output_handle: variant)",
     .summary = "The list with one more element at its end.",
     .shape = ScalarShapes,
     .run = RunPush,
     .traits = kListTraits | kKeepsInputs},
    {.signature = "TensorListPopBack(input_handle: variant, element_shape: int32) -> "
                  "(output_handle: variant, tensor: element_dtype) {element_dtype: type}",
     .summary = "The list without its last element, and that element.",
     .shape = [](Call& c) { c.out(0) = Shape(); },
     .lower = ForwardPop,
     .run = RunPop,
     .traits = kListTraits},
    {.signature = "_AddLists(a: variant, b: variant) -> (sum: variant)",
     .summary = "The sums of the elements of two lists.",
     .shape = ScalarShapes,
     .lower = ForwardAdd,
     .run = RunAdd,
     .traits = kListTraits},
    {.signature = "_ZerosLikeList(input_handle: variant) -> (output_handle: variant)",
     .summary = "The list with zeros for each element.",
     .shape = ScalarShapes,
     .lower = ForwardZeros,
     .run = RunZerosLike,
     .traits = kListTraits},
    {.signature = "TensorListStack(input_handle: variant, element_shape: int32) -> (tensor: "
                  "element_dtype) {element_dtype: type, num_elements: int = -1}",
     .summary = "The elements of a list, as the rows of one tensor.",
     .shape =
         [](Call& c) {
           const Shape element = KnownElementShape(c, 1);
           if (element.has_rank()) c.out() = Shape::OfRank(element.rank() + 1);
         },
     .lower = ForwardStack,
     .run = RunStack,
     .traits = kListTraits},
    {.signature = "TensorListElementShape(input_handle: variant) -> (element_shape: shape_type) "
                  "{shape_type: indices}",
     .summary = "What a list was told of its elements' shape; -1 if not even their rank.",
     .lower = ForwardElementShape,
     .run = RunElementShape,
     .traits = kListTraits},
    {.signature = "TensorListLength(input_handle: variant) -> (length: int32)",
     .summary = "The number of elements in a list.",
     .shape = ScalarShapes,
     .lower =
         [](Builder& b, const Call& c) {
           const std::optional<KnownList> list = KnownList::Of(c.inputs[0]);
           return list ? b.Int32(list->size) : Lowered();
         },
     .run = [](Context& x) { *x.out<int32_t>() = static_cast<int32_t>(ListOf(x.in(0)).size()); },
     .traits = kAnyRank | kAnyShape},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
