// Arrays of tensors as resources: what TensorFlow 1's loops keep their inputs and outputs in. Once
// a loop is unrolled, reads find their writes at compile time and the array disappears.
//
// The `flow` scalars only put the ops in order, which the compiler has done before these see them.
#include "ops/family.h"
#include "ops/sequence.h"

namespace runnel {
namespace {

// One run owns it, so it needs no lock.
struct Array : Sequence {
  using Sequence::Sequence;

  void Write(int64_t index, const Tensor& item) {
    Require(index < 0 || index >= size() || !items[index], "element {} was written before", index);
    Set(index, item, grows);
  }

  bool grows = false;
};

Array& ArrayOf(const Context& x) { return x.in(0).object<Array>("tensor array"); }

Value* Flow(Builder& b) { return b.Constant(Tensor::Scalar(DType::kFloat, 0)); }

void RunNew(Context& x) {
  const Call& c = x.call();
  const auto array =
      std::make_shared<Array>(c.Type("dtype"), c.ShapeAttr("element_shape"), x.in(0).ToInt());
  array->grows = c.Bool("dynamic_size");
  x.out() = Tensor::OfObject(DType::kResource, array);
}

void RunWrite(Context& x) {
  const Tensor rows = x.in(2).Retained();
  if (x.in(1).rank() == 0) return ArrayOf(x).Write(x.in(1).ToInt(), rows);
  const Ints indices = x.in(1).ToInts();
  Require(rows.rank() > 0 && rows.dim(0) == std::ssize(indices),
          "expected {} rows, got the shape {}", indices.size(), rows.shape());
  const Shape shape = rows.shape().Slice(1);
  for (int64_t row = 0; const int64_t index : indices)
    ArrayOf(x).Write(index, rows.View(shape, row++ * shape.count()));
}

void RunConcat(Context& x) {
  const Array& array = ArrayOf(x);
  const DType dtype = x.call().out_dtype();
  Shape row = x.call().ShapeAttr("element_shape_except0");
  Ints lengths;
  int64_t total = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    const Tensor item = array.Get(dtype, i, Shape::Unknown());
    Require(item.rank() > 0, "cannot concatenate scalars");
    row = Unify(row, item.shape().Slice(1));
    total += lengths.emplace_back(item.dim(0));
  }
  if (!row.known())
    Fail(Code::kUnimplemented, "there are no elements, and their shape {} is not fully known", row);
  x.Allocate(0, row.Inserting(0, total));
  for (int64_t i = 0, offset = 0; i < array.size(); offset += lengths[i++] * row.count()) {
    CopyElements(array.Get(dtype, i, Shape::Unknown()), 0, x.out(), offset,
                 lengths[i] * row.count());
  }
  x.out(1) = Tensor::OfInts(lengths);
}

// What the compiler can see of an array: its size, and where each element came from.
class KnownArray {
 public:
  // Nothing, if anything that the compiler cannot follow may have written to the array.
  static std::optional<KnownArray> Of(const Builder& b, const Call& reader) {
    const Call* creator = reader.inputs[0]->From("_NewArray");
    if (creator == nullptr || !creator->constant(0)) return std::nullopt;
    KnownArray known;
    known.size_ = creator->constant(0)->ToInt();
    for (const Call* call : b.History(reader.inputs[0])) {
      if (call->op->Has(kReadOnly)) continue;
      if (!call->Is("_WriteArray") || !call->constant(1) ||
          (call->guard && call->guard != reader.guard))
        return std::nullopt;
      const bool rows = call->shape(1).rank() > 0;
      const Shape& shape = call->shape(2);
      if (rows && (!shape.known() || shape.rank() == 0 || shape[0] != call->shape(1).count()))
        return std::nullopt;
      for (const int32_t index : call->constant(1)->flat<int32_t>()) {
        if (creator->Bool("dynamic_size")) known.size_ = std::max(known.size_, int64_t{index} + 1);
        if (index < 0 || index >= known.size_) return std::nullopt;
      }
      known.writes_.push_back(call);
    }
    return known;
  }

  int64_t size() const { return size_; }

  // Null if the element was never written.
  Value* Item(Builder& b, int64_t index) const {
    for (const Call* write : writes_) {
      const std::span<const int32_t> indices = write->constant(1)->flat<int32_t>();
      const auto found = std::ranges::find(indices, index);
      if (found == indices.end()) continue;
      return write->shape(1).rank() == 0 ? write->inputs[2]
                                         : Row(b, write->inputs[2], found - indices.begin());
    }
    return nullptr;
  }

 private:
  int64_t size_ = 0;
  std::vector<const Call*> writes_;
};

Lowered ForwardRead(Builder& b, const Call& c) {
  const std::optional<KnownArray> array = c.constant(1) ? KnownArray::Of(b, c) : std::nullopt;
  Value* item = array ? array->Item(b, c.constant(1)->ToInt()) : nullptr;
  return item ? item : Lowered();
}

Lowered ForwardGather(Builder& b, const Call& c) {
  const std::optional<KnownArray> array = c.constant(1) ? KnownArray::Of(b, c) : std::nullopt;
  if (!array || c.constant(1)->count() == 0) return {};
  Values items;
  for (const int64_t index : c.constant(1)->ToInts()) {
    if (items.emplace_back(array->Item(b, index)) == nullptr) return {};
  }
  return b("Pack", std::move(items));
}

template <int kIndexRank>
Lowered LowerWrite(Builder& b, const Call& c) {
  c.ShapeOfRank(1, kIndexRank);
  b.Emit("_WriteArray", {c.inputs[0], c.inputs[1], c.inputs[2]});
  return Flow(b);
}

constexpr uint32_t kReadTraits = kStateful | kReadOnly | kAllocates | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "TensorArrayV3(size: int32) -> (handle: resource, flow: float32) {dtype: type, "
                  "element_shape: shape = unknown, dynamic_size: bool = false, clear_after_read: "
                  "bool = true, "
                  "identical_element_shapes: bool = false, tensor_array_name: string = ''}",
     .summary = "A new array of tensors, each of which may be written once.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Values{b("_NewArray", c.inputs, c.attrs), Flow(b)};
     }},
    {.signature = "_NewArray(size: int32) -> (handle: resource) {dtype: type, element_shape: shape "
                  "= unknown, "
                  "dynamic_size: bool = false}",
     .summary = "A new array of tensors.",
     .shape = ScalarShapes,
     .run = RunNew,
     .traits = kReadTraits},
    {.signature = "TensorArrayWriteV3(handle: resource, index: int32, value: T, flow_in: float32) "
                  "-> (flow_out: float32)",
     .summary = "Writes one element of an array.",
     .lower = LowerWrite<0>,
     .traits = kStateful},
    {.signature = "TensorArrayScatterV3(handle: resource, indices: int32, value: T, flow_in: "
                  "float32) -> (flow_out: float32)",
     .summary = "Writes the rows of a tensor to the given elements of an array.",
     .lower = LowerWrite<1>,
     .traits = kStateful},
    {.signature = "_WriteArray(handle: resource, indices: int32, value: T)",
     .summary = "Writes one element, or a row for each of a vector of indices.",
     .run = RunWrite,
     .traits = kStateful | kKeepsInputs | kAnyShape},
    {.signature = "TensorArrayReadV3(handle: resource, index: int32, flow_in: float32) -> (value: "
                  "dtype) {dtype: type}",
     .summary = "One element of an array.",
     .lower = ForwardRead,
     .run =
         [](Context& x) {
           x.out() = ArrayOf(x).Get(x.call().out_dtype(), x.in(1).ToInt(), Shape::Unknown());
         },
     .traits = kReadTraits},
    {.signature = "TensorArrayGatherV3(handle: resource, indices: int32, flow_in: float32) -> "
                  "(value: dtype) {dtype: type, element_shape: shape = unknown}",
     .summary = "The given elements of an array, as the rows of one tensor.",
     .lower = ForwardGather,
     .run =
         [](Context& x) {
           x.out() = ArrayOf(x).Stack(x.call().out_dtype(), x.in(1).ToInts(),
                                      x.call().ShapeAttr("element_shape"));
         },
     .traits = kReadTraits},
    {.signature = "TensorArrayConcatV3(handle: resource, flow_in: float32) -> (value: dtype, "
                  "lengths: int64) {dtype: type, element_shape_except0: shape = unknown}",
     .summary = "The elements of an array joined along their first axis, and their lengths.",
     .run = RunConcat,
     .traits = kReadTraits},
    {.signature = "TensorArraySizeV3(handle: resource, flow_in: float32) -> (size: int32)",
     .summary = "The number of elements in an array.",
     .shape = ScalarShapes,
     .lower =
         [](Builder& b, const Call& c) {
           const std::optional<KnownArray> array = KnownArray::Of(b, c);
           return array ? b.Int32(array->size()) : Lowered();
         },
     .run = [](Context& x) { *x.out<int32_t>() = static_cast<int32_t>(ArrayOf(x).size()); },
     .traits = kReadTraits & ~kAllocates},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
