#include "tensors.h"

#include <octave/Cell.h>
#include <octave/parse.h>

#include <algorithm>
#include <numeric>

#include "types.h"

namespace runnel_octave {
namespace {

Dims ShapeOf(const Tensor& tensor) {
  Dims dims(TF_NumDims(tensor.get()));
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = TF_Dim(tensor.get(), i);
  return dims;
}

Dims Reversed(const Dims& dims) { return {dims.rbegin(), dims.rend()}; }

Dims ReversedAxes(size_t rank) {
  Dims axes(rank);
  std::iota(axes.rbegin(), axes.rend(), 0);
  return axes;
}

template <class Visit>
void ForEachString(const TF_Tensor* tensor, Visit visit) {
  auto* strings = static_cast<TF_TString*>(TF_TensorData(tensor));
  for (int64_t i = 0, count = TF_TensorElementCount(tensor); i < count; ++i) visit(&strings[i], i);
}

Tensor Allocate(TF_DataType dtype, const Dims& dims) {
  const size_t element = dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype);
  TF_Tensor* tensor =
      TF_AllocateTensor(dtype, dims.data(), dims.size(), element * SizeOf(dims).safe_numel());
  if (!tensor) throw Failure{"there is no memory for the tensor", TF_RESOURCE_EXHAUSTED};
  if (dtype != TF_STRING) return {tensor, TF_DeleteTensor};
  ForEachString(tensor, [](TF_TString* string, int64_t) { TF_StringInit(string); });
  return {tensor, [](TF_Tensor* strings) {
            ForEachString(strings, [](TF_TString* string, int64_t) { TF_StringDealloc(string); });
            TF_DeleteTensor(strings);
          }};
}

// Runs an op of one output.
Tensor Apply(const char* name, std::initializer_list<Tensor> inputs,
             std::optional<TF_DataType> cast_to = {}) {
  const Owned<TFE_Op> op(Checked(TFE_NewOp, EagerContext(), name), TFE_DeleteOp);
  for (const Tensor& input : inputs) {
    const Owned<TFE_TensorHandle> handle(Checked(TFE_NewTensorHandle, input.get()),
                                         TFE_DeleteTensorHandle);
    Checked(TFE_OpAddInput, op.get(), handle.get());
  }
  if (cast_to) TFE_OpSetAttrType(op.get(), "DstT", *cast_to);
  TFE_TensorHandle* output = nullptr;
  int count = 1;
  Checked(TFE_Execute, op.get(), &output, &count);
  const Owned<TFE_TensorHandle> result(output, TFE_DeleteTensorHandle);
  return {Checked(TFE_TensorHandleResolve, output), TF_DeleteTensor};
}

Tensor Vector(const Dims& values) {
  Tensor tensor = Allocate(TF_INT64, {static_cast<int64_t>(values.size())});
  std::copy(values.begin(), values.end(), static_cast<int64_t*>(TF_TensorData(tensor.get())));
  return tensor;
}

// Column-major elements are the row-major elements of the tensor with its axes reversed.
Tensor ReverseAxes(const Tensor& tensor) {
  return Apply("Transpose", {tensor, Vector(ReversedAxes(TF_NumDims(tensor.get())))});
}

// `fill` writes the elements in column-major order.
template <class Fill>
Tensor Build(TF_DataType dtype, const Dims& dims, Fill fill) {
  const bool reorder = OrderDiffers(dims);
  const Tensor tensor = Allocate(dtype, reorder ? Reversed(dims) : dims);
  fill(tensor.get());
  return reorder ? ReverseAxes(tensor) : tensor;
}

// Each row of a character array is a string.
Tensor FromText(const octave_value& value, const PartialDims& wanted) {
  const bool is_one = value.is_string() && value.ndims() == 2 && value.rows() <= 1;
  const Cell cell = value.iscell() ? value.cell_value()
                    : is_one       ? Cell(value)
                                   : octave::feval("num2cell", ovl(value, 2), 1)(0).cell_value();
  const Dims dims = !is_one && cell.numel() == 1 ? Dims{1} : DimsOf(cell.dims());
  return Build(TF_STRING, Fit(dims, wanted), [&](const TF_Tensor* tensor) {
    ForEachString(tensor, [&](TF_TString* string, int64_t i) {
      const std::string text = Text(cell(i), "each element of a cell array");
      TF_StringCopy(string, text.data(), text.size());
    });
  });
}

Tensor FromNumbers(const octave_value& value, const PartialDims& wanted, const Type& type) {
  return Build(type.dtype, Fit(DimsOf(value.dims()), wanted),
               [&](const TF_Tensor* tensor) { type.read(value, TF_TensorData(tensor)); });
}

octave_value ToText(const Tensor& tensor, const Dims& dims) {
  Cell cell(SizeOf(dims));
  ForEachString(tensor.get(), [&](const TF_TString* string, int64_t i) {
    cell(i) = std::string(TF_StringGetDataPointer(string), TF_StringGetSize(string));
  });
  return dims.empty() ? cell(0) : octave_value(cell);
}

Tensor Self(Arguments arguments) { return Held<Tensor>(arguments(0), "Tensor"); }

octave_value_list Size(Arguments arguments) {
  Dims dims = ShapeOf(Self(arguments));
  while (dims.size() < 2) dims.insert(dims.begin(), 1);
  return ovl(FromPartialDims(dims));
}

octave_value_list New(Arguments arguments) {
  if (arguments(0).isempty()) throw Failure{"the array must not be empty"};
  if (arguments.length() == 1) return ovl(Hold(ToTensor(arguments(0))));
  constexpr int kMostAxes = 254;  // TensorFlow's limit.
  const int64_t rank = Integer(arguments(1), "the rank");
  if (rank < 0 || rank > kMostAxes) throw Failure{"the rank must be from 0 to 254"};
  const Tensor tensor = ToTensor(arguments(0), Dims(rank, -1));
  if (TF_NumDims(tensor.get()) != rank)
    throw Failure{"a " + arguments(0).dims().str() + " array cannot have rank " +
                  std::to_string(rank)};
  return ovl(Hold(tensor));
}

}  // namespace

TFE_Context* EagerContext() {
  static TFE_Context* const context = [] {
    const Owned<TFE_ContextOptions> options(TFE_NewContextOptions(), TFE_DeleteContextOptions);
    return Checked(TFE_NewContext, options.get());
  }();
  return context;
}

Tensor ToTensor(const octave_value& value, const PartialDims& wanted) {
  if (value.is_string() || value.iscell()) return FromText(value, wanted);
  if (!value.is_classdef_object() && !std::any_cast<Tensor>(Contents(value)))
    return FromNumbers(value, wanted, TypeOf(value));
  const auto tensor = Held<Tensor>(value, "Tensor");
  const Dims dims = ShapeOf(tensor), fitted = Fit(dims, wanted);
  return fitted == dims ? tensor : Apply("Reshape", {tensor, Vector(fitted)});
}

Tensor ToTensor(const octave_value& value, const PartialDims& wanted, TF_DataType dtype) {
  if (!value.isnumeric() && !value.islogical()) return ToTensor(value, wanted);
  const Type &from = TypeOf(value), &to = TypeOf(dtype);
  if (from.builtin == to.builtin) return FromNumbers(value, wanted, to);

  const bool to_complex = to.dtype == TF_COMPLEX64 || to.dtype == TF_COMPLEX128;
  if (TF_DataTypeSize(to.dtype) == 0 || (value.iscomplex() && !to_complex))
    throw Failure{std::string("cannot convert ") + from.name + " to " + to.name};
  if (!btyp_isinteger(to.builtin) && to.dtype != TF_BOOL)
    return Apply("Cast", {FromNumbers(value, wanted, from)}, to.dtype);

  const octave_value full = value.issparse() ? value.full_value() : value;
  const octave_value converted = octave::feval(ClassName(to), ovl(full), 1)(0);
  if (!full.isempty() && !octave::binary_op(octave_value::op_eq, converted, full).is_true())
    throw Failure{std::string("it has values that ") + to.name + " cannot hold"};
  return FromNumbers(converted, wanted, to);
}

octave_value ToArray(const Tensor& tensor) {
  const Type& type = TypeOf(TF_TensorType(tensor.get()));
  if (type.dtype == TF_HALF || type.dtype == TF_BFLOAT16)
    return ToArray(Apply("Cast", {tensor}, TF_FLOAT));
  if (!type.make && type.dtype != TF_STRING)
    throw Failure{std::string("Octave has no array for a ") + type.name, TF_UNIMPLEMENTED};
  const Dims dims = ShapeOf(tensor);
  const Tensor ordered = OrderDiffers(dims) ? ReverseAxes(tensor) : tensor;
  return type.make ? type.make(TF_TensorData(ordered.get()), SizeOf(dims)) : ToText(ordered, dims);
}

Commands TensorCommands() {
  return {
      {"TF_Tensor", {1, New}},
      {"TF_Tensor.value", {1, [](Arguments a) { return ovl(ToArray(Self(a))); }}},
      {"TF_Tensor.dims", {1, [](Arguments a) { return ovl(FromPartialDims(ShapeOf(Self(a)))); }}},
      {"TF_Tensor.shape", {1, Size}},
      {"TF_Tensor.dataType",
       {1, [](Arguments a) { return ovl(TypeOf(TF_TensorType(Self(a).get())).name); }}},
      {"TF_Tensor.numElements",
       {1, [](Arguments a) { return ovl(double(TF_TensorElementCount(Self(a).get()))); }}},
  };
}

}  // namespace runnel_octave
