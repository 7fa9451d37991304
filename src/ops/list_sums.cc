// What AddN and ZerosLike become for variants, whose gradients are variants of the same kind.
#include "kernels/indexed_copy.h"
#include "ops/family.h"
#include "ops/list.h"

namespace runnel {
namespace {

Bundle& BundleOf(const Handle& handle) {
  auto* bundle = dynamic_cast<Bundle*>(handle.get());
  Require(bundle != nullptr, "only lists and optionals can be summed or made zero");
  return *bundle;
}

Handle CopyOf(const Handle& handle) {
  if (const auto* list = dynamic_cast<Sequence*>(handle.get()))
    return std::make_shared<Sequence>(*list);
  return MakeOptional(BundleOf(handle).items).item<Handle>();
}

void AddTo(const Handle& sum, const Handle& term) {
  Bundle& bundle = BundleOf(sum);
  std::vector<Tensor>& parts = bundle.items;
  const std::vector<Tensor>& others = BundleOf(term).items;
  Require(parts.size() == others.size(), "cannot add {} elements to {}", others.size(),
          parts.size());
  auto* list = dynamic_cast<Sequence*>(sum.get());
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!others[i]) continue;
    if (list) {
      list->Set(static_cast<int64_t>(i), SumOf(parts[i], others[i]), false);
    } else {
      bundle.NoteNesting(parts[i] = SumOf(parts[i], others[i]));
    }
  }
}

void RunAdd(Context& x) {
  const Tensor sum = x.Take(0);
  const bool in_place = sum.rank() == 0 && x.in(1).rank() == 0 && *x.in<Handle>(1) &&
                        sum.buffer().unique() && sum.item<Handle>().use_count() == 1;
  if (in_place) AddTo(sum.item<Handle>(), *x.in<Handle>(1));
  x.out() = in_place ? sum : SumOf(sum, x.in(1));
}

void RunAddToItem(Context& x) {
  Sequence& list = TakeList(x);
  const int64_t index = x.in(1).ToInt();
  Require(list.size() == x.in(3).ToInt(), "cannot add {} elements to {}", x.in(3).ToInt(),
          list.size());
  Require(index >= 0 && index < list.size(), "the index {} is outside [0, {})", index, list.size());
  list.Set(index, SumOf(list.items[index], x.in(2)), false);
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

// The gradient of a read is a blank list with one element written, which is added to a running sum.
// Making that list in each turn of a loop would take quadratic time.
Lowered AddToItem(Builder& b, const Call& c) {
  for (const int term : {1, 0}) {
    const Call* write = c.inputs[term]->From("TensorListSetItem");
    const Call* blank = write ? write->inputs[0]->From("TensorListReserve") : nullptr;
    if (blank && !write->Bool("resize_if_index_out_of_bounds"))
      return b("_AddToItem",
               {c.inputs[1 - term], write->inputs[1], write->inputs[2], blank->inputs[1]});
  }
  return {};
}

Lowered ForwardAdd(Builder& b, const Call& c) {
  std::optional<KnownList> sum = KnownList::Of(c.inputs[0]);
  std::optional<KnownList> term = KnownList::Of(c.inputs[1]);
  if (!sum || !term || sum->size != term->size) return AddToItem(b, c);
  const bool swapped =
      term->stacked || (!sum->stacked && term->written.size() > sum->written.size());
  if (swapped) std::swap(sum, term);
  if (term->stacked) {
    if (!sum->written.empty() || !term->written.empty()) return {};
    return b("TensorListFromTensor",
             {b("AddN", {sum->stacked, term->stacked}), sum->element_shape});
  }
  Value* list = c.inputs[swapped];
  for (const auto& [index, item] : term->written) {
    Value* old = sum->Item(b, index, item->dtype, Shape::Unknown());
    list = b("TensorListSetItem", {list, b.Int32(index), old ? b("AddN", {old, item}) : item});
  }
  return list;
}

constexpr Op kOps[] = {
    {.signature = "_AddLists(a: variant, b: variant) -> (sum: variant)",
     .summary = "The sums of the elements of two lists.",
     .shape = [](Call& c) { c.out() = Unify(c.shape(0), c.shape(1)); },
     .lower = ForwardAdd,
     .run = RunAdd,
     .traits = kListTraits},
    {.signature = "_AddToItem(list: variant, index: int32, term: T, size: int32) -> (sum: variant)",
     .summary = "The list, which has this size, with a term added to one element.",
     .shape = ScalarShapes,
     .run = RunAddToItem,
     .traits = kListTraits | kKeepsInputs},
    {.signature = "_ZerosLikeList(input_handle: variant) -> (output_handle: variant)",
     .summary = "The list with zeros for each element.",
     .shape = SameShape,
     .lower = ForwardZeros,
     .run = [](Context& x) { x.out() = ZerosLike(x.in(0)); },
     .traits = kListTraits},
};
const OpFamily kFamily(kOps);

}  // namespace

Tensor SumOf(const Tensor& a, const Tensor& b) {
  if (!a || !b) return a ? a : b;
  Require(a.dtype() == b.dtype() && a.shape() == b.shape(), "cannot add {} {} to {} {}", b.dtype(),
          b.shape(), a.dtype(), a.shape());
  Tensor sum = a.Copy();
  if (sum.dtype() != DType::kVariant) {
    ScatterRows(Combine::kAdd, b, {{0}}, sum.count(), sum);
    return sum;
  }
  for (int64_t i = 0; Handle & element : sum.flat<Handle>()) {
    const Handle& term = b.data<Handle>()[i++];
    if (element && term) {
      AddTo(element = CopyOf(element), term);
    } else if (term) {
      element = term;
    }
  }
  return sum;
}

Tensor ZerosLike(const Tensor& tensor) {
  Tensor zeros = Tensor::Zeros(tensor.dtype(), tensor.shape());
  for (int64_t i = 0; tensor.dtype() == DType::kVariant && i < tensor.count(); ++i) {
    const Handle& element = tensor.data<Handle>()[i];
    if (!element) continue;
    for (Tensor& part : BundleOf(zeros.data<Handle>()[i] = CopyOf(element)).items) {
      if (part) part = ZerosLike(part);
    }
  }
  return zeros;
}

}  // namespace runnel
