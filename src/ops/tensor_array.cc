// Arrays of tensors as resources: what TensorFlow 1's loops keep their inputs and outputs in. Once
// a loop is unrolled, reads find their writes at compile time and the array disappears.
//
// The `flow` scalars only put the ops in order, which the compiler has done before these see them.
#include <map>

#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/sequence.h"

namespace runnel {
namespace {

// One run owns it, so it needs no lock.
struct Array : Sequence {
  using Sequence::Sequence;

  void Write(int64_t index, const Tensor& item) {
    const bool written = index >= 0 && index < size() && items[index];
    Require(!written || sums, "element {} was written before", index);
    Set(index, written ? SumOf(items[index], item) : item, grows);
  }

  // An element of a gradient that nothing was added to is zeros, shaped like the one it is for.
  void FillGap(int64_t index) {
    if (index >= 0 && index < std::ssize(shapes) && !items[index] && shapes[index].known())
      items[index] = Tensor::Zeros(dtype, shapes[index]);
  }

  bool grows = false;
  bool sums = false;  // It holds the gradients of another array, whose elements have `shapes`.
  std::vector<Shape> shapes;
  std::map<std::string, Handle> gradients;  // By the differentiation that they are for.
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

void RunGradient(Context& x) {
  Array& array = ArrayOf(x);
  Handle& handle = array.gradients[x.call().String("source")];
  if (!handle) {
    array.grows = false;
    const auto gradient = std::make_shared<Array>(array.dtype, array.element_shape, array.size());
    gradient->sums = true;
    for (const Tensor& item : array.items)
      gradient->shapes.push_back(item ? item.shape() : Shape::Unknown());
    handle = gradient;
  }
  x.out() = Tensor::OfObject(DType::kResource, handle);
  x.out(1) = x.in(1).Copy();
}

void RunWrite(Context& x) {
  if (x.in(1).rank() == 0) return ArrayOf(x).Write(x.in(1).ToInt(), x.in(2));
  for (int64_t i = 0; const Tensor& row : RowsOf(x.in(2), x.in(1).count()))
    ArrayOf(x).Write(x.in<int32_t>(1)[i++], row);
}

void RunSplit(Context& x) {
  Array& array = ArrayOf(x);
  const int64_t count = x.in(2).count();
  Require(count == array.size() || (array.grows && count > array.size()),
          "cannot split into {} pieces for an array of {}", count, array.size());
  for (int64_t i = 0; const Tensor& piece : PiecesOf(x.in(1), x.in(2))) array.Write(i++, piece);
  *x.out<float>() = 0;
}

void RunRead(Context& x) {
  Array& array = ArrayOf(x);
  array.FillGap(x.in(1).ToInt());
  x.out() = array.Get(x.call().out_dtype(), x.in(1).ToInt(), Shape::Unknown());
}

void RunGather(Context& x) {
  Array& array = ArrayOf(x);
  const Ints indices = x.in(1).ToInts();
  for (const int64_t index : indices) array.FillGap(index);
  x.out() = array.Stack(x.call().out_dtype(), indices, x.call().ShapeAttr("element_shape"));
}

Shape ConcatenatedShape(const Call& c) {
  return WithRows(kUnknownDim, c.ShapeAttr("element_shape_except0"));
}

void RunConcat(Context& x) {
  Array& array = ArrayOf(x);
  for (int64_t i = 0; i < array.size(); ++i) array.FillGap(i);
  Ints lengths;
  x.out() = array.Concat(x.call().out_dtype(), ConcatenatedShape(x.call()), lengths);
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

// The shape that all writes to the array are held to, if its maker is in sight.
Shape DeclaredShape(const Call& c) {
  const Value* handle = c.inputs[0];
  while (handle->captured) handle = handle->captured;
  const Call* maker = handle->producer;
  return maker && (maker->Is("_NewArray") || maker->Is("TensorArrayV3"))
             ? maker->ShapeAttr("element_shape")
             : Shape::Unknown();
}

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

// The gradient of a read is a write to the array of gradients, and the reverse. A flow's gradient
// says that those writes are done.

// Calls `op` on the array of gradients, with these inputs between the handle and the flow.
Value* OnGradients(Builder& b, const Call& c, const char* op, Values inputs, Value* flow,
                   const Attrs& attrs = {}) {
  // Backpropagation names the source.
  inputs.insert(inputs.begin(), b("TensorArrayGradV3", {c.inputs[0], flow}, {{"source", ""}}));
  inputs.push_back(flow);
  return b(op, std::move(inputs), attrs);
}

Values ReadGradient(Builder& b, const Call& c, const char* write, Values inputs) {
  Values gradients(c.arity() - 1);
  gradients.push_back(OnGradients(b, c, write, std::move(inputs), c.inputs.back()));
  return gradients;
}

Values WriteGradient(Builder& b, const Call& c, const char* read, Values indices, Value* dflow) {
  const int value = 1 + static_cast<int>(indices.size());
  Values gradients(c.arity());
  // The array of gradients copies the shapes, so it must wait for this write too.
  gradients.back() = b("AddV2", {dflow, c.outputs[0]});
  gradients[value] =
      OnGradients(b, c, read, std::move(indices), gradients.back(), {{"dtype", c.dtype(value)}});
  return gradients;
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
     },
     .gradient = NoGradient},
    {.signature = "TensorArrayGradV3(handle: resource, flow_in: float32) -> (grad_handle: "
                  "resource, flow_out: float32) {source: string}",
     .summary = "The array in which one differentiation sums the gradients of an array's elements.",
     .shape = ScalarShapes,
     .run = RunGradient,
     .gradient = NoGradient,
     .traits = kReadTraits},
    {.signature = "TensorArrayCloseV3(handle: resource)",
     .summary = "Does nothing: an array is freed after its last use.",
     .lower = [](Builder&, const Call&) -> Lowered { return Values(); },
     .gradient = NoGradient},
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
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return WriteGradient(b, c, "TensorArrayReadV3", {c.inputs[1]}, dy[0]);
         },
     .traits = kStateful},
    {.signature = "TensorArrayScatterV3(handle: resource, indices: int32, value: T, flow_in: "
                  "float32) -> (flow_out: float32)",
     .summary = "Writes the rows of a tensor to the given elements of an array.",
     .lower = LowerWrite<1>,
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return WriteGradient(b, c, "TensorArrayGatherV3", {c.inputs[1]}, dy[0]);
         },
     .traits = kStateful},
    {.signature = "TensorArraySplitV3(handle: resource, value: T, lengths: int64, flow_in: "
                  "float32) -> (flow_out: float32)",
     .summary = "Writes the pieces of a tensor, cut to the given lengths, to all of an array.",
     .shape = ScalarShapes,
     .run = RunSplit,
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return WriteGradient(b, c, "TensorArrayConcatV3", {}, dy[0]);
         },
     .traits = kStateful | kKeepsInputs | kAnyRank | kAnyShape},
    {.signature = "_WriteArray(handle: resource, indices: int32, value: T)",
     .summary = "Writes one element, or a row for each of a vector of indices.",
     .run = RunWrite,
     .traits = kStateful | kKeepsInputs | kAnyShape},
    {.signature = "TensorArrayReadV3(handle: resource, index: int32, flow_in: float32) -> (value: "
                  "dtype) {dtype: type}",
     .summary = "One element of an array.",
     .shape = [](Call& c) { c.out() = DeclaredShape(c); },
     .lower = ForwardRead,
     .run = RunRead,
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return ReadGradient(b, c, "TensorArrayWriteV3", {c.inputs[1], dy[0]});
         },
     .traits = kReadTraits},
    {.signature = "TensorArrayGatherV3(handle: resource, indices: int32, flow_in: float32) -> "
                  "(value: dtype) {dtype: type, element_shape: shape = unknown}",
     .summary = "The given elements of an array, as the rows of one tensor.",
     .shape =
         [](Call& c) {
           c.out() =
               WithRows(c.shape(1).count(), Unify(DeclaredShape(c), c.ShapeAttr("element_shape")));
         },
     .lower = ForwardGather,
     .run = RunGather,
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return ReadGradient(b, c, "TensorArrayScatterV3", {c.inputs[1], dy[0]});
         },
     .traits = kReadTraits},
    {.signature = "TensorArrayConcatV3(handle: resource, flow_in: float32) -> (value: dtype, "
                  "lengths: int64) {dtype: type, element_shape_except0: shape = unknown}",
     .summary = "The elements of an array joined along their first axis, and their lengths.",
     .shape =
         [](Call& c) {
           c.out(0) = ConcatenatedShape(c);
           c.out(1) = Shape::OfRank(1);
         },
     .run = RunConcat,
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return ReadGradient(b, c, "TensorArraySplitV3", {dy[0], c.outputs[1]});
         },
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
     .gradient = NoGradient,
     .traits = kReadTraits & ~kAllocates},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
