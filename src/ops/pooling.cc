// Pools over images and volumes, and their gradients.
#include "kernels/pooling.h"

#include "ops/family.h"
#include "ops/sliding.h"
#include "ops/window_maxima.h"

namespace runnel {
namespace {

Shape PooledShape(const Call& c) {
  const Sliding sliding = Sliding::OfCore(c);
  const Shape input = c.ShapeOfRank(0, sliding.rank() + 2);
  return sliding.OutputPixels(input, c.IntList("size")).Append(input.back());
}

Window WindowOf(const Call& c) { return Sliding::OfCore(c).Over(c.shape(0), c.IntList("size")); }

template <Pooling kKind>
Kernel PreparePool(const Call& c) {
  return Dispatch(Floats{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [window = WindowOf(c)](Context& x) { Pool(kKind, window, x.in<T>(0), x.out<T>()); };
  });
}

Kernel PrepareMaxPoolGradient(const Call& c) {
  return Dispatch(Floats{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [window = WindowOf(c)](Context& x) {
      PoolGradient(Pooling::kMax, window, x.in<T>(0), x.in<T>(1), x.out<T>());
    };
  });
}

Kernel PrepareAvgPoolGradient(const Call& c) {
  return Dispatch(Floats{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [window = Sliding::OfCore(c).Over(c.out(), c.IntList("size"))](Context& x) {
      PoolGradient<T>(Pooling::kAverage, window, nullptr, x.in<T>(0), x.out<T>());
    };
  });
}

// A node's attributes as the compiler's own pools take them.
Attrs CoreAttrs(const Call& c) {
  const int rank = SpatialRank(c);
  return Sliding::OfNode(c, rank).ToAttrs(SpatialAttr(c, "ksize", rank));
}

Value* Last(Builder& b, const Call& c, int input) {
  return ToChannelsLast(b, c, c.inputs[input], SpatialRank(c));
}

Value* Back(Builder& b, const Call& c, Value* x) {
  return FromChannelsLast(b, c, x, SpatialRank(c));
}

// How many channels a window spans. If more than one, it spans nothing else.
int64_t WindowDepth(const Call& c) {
  const Ints& size = c.IntList("ksize");
  if (size.size() != 4 || IsChannelsFirst(c) || size[3] <= 1) return 1;
  const int64_t channels = c.ShapeOfRank(0, 4)[3];
  if (size != Ints{1, 1, 1, size[3]} || c.IntList("strides") != size ||
      (channels > 0 && channels % size[3] != 0)) {
    Fail(
        Code::kUnimplemented,
        "a window of {} spans channels, so it must be one pixel, and its strides must equal it and "
        "divide the shape {}",
        ListToString(size), c.shape(0));
  }
  return size[3];
}

// The shape of a node's pool over `input`.
Shape NodePooledShape(const Call& c, const Shape& input) {
  const int rank = SpatialRank(c);
  const Shape image = ChannelsLast(c, Unify(input, Shape::OfRank(rank + 2)));
  return InNodeFormat(c, Sliding::OfNode(c, rank)
                             .OutputPixels(image, SpatialAttr(c, "ksize", rank))
                             .Append(image.back()));
}

void MaxPoolShape(Call& c) {
  const int64_t depth = WindowDepth(c);
  c.out() = depth > 1 ? c.ShapeOfRank(0, 4) : NodePooledShape(c, c.shape(0));
  if (depth > 1) c.out()[3] = DivideDim(c.out()[3], depth);
}

Lowered LowerMaxPool(Builder& b, const Call& c) {
  if (c.dtype(0) == DType::kQint8) {
    Value* codes = b("Bitcast", c.inputs, {{"type", DType::kInt8}});
    return b("Bitcast", {b(c.op->name(), {codes}, c.attrs)}, {{"type", DType::kQint8}});
  }
  if (WindowDepth(c) > 1) return {};
  if (ElementSize(c.dtype(0)) < 4)
    return b.Cast(b(c.op->name(), {b.Cast(c.inputs[0], DType::kFloat)}, c.attrs), c.dtype(0));
  return Back(
      b, c,
      b(IsFloating(c.dtype(0)) ? "_MaxPool" : "_WindowMaxima", {Last(b, c, 0)}, CoreAttrs(c)));
}

Lowered ExpandDepthPool(Builder& b, const Call& c) {
  return b("Max", {b.Reshape(c.inputs[0], Shape(c.out()).Append(WindowDepth(c))), b.Int32(4)});
}

Lowered LowerAvgPool(Builder& b, const Call& c) {
  return Back(b, c, b("_AvgPool", {Last(b, c, 0)}, CoreAttrs(c)));
}

void MaxPoolGradShape(Call& c) {
  Unify(Unify(NodePooledShape(c, c.shape(0)), c.shape(1)), c.shape(2));
  c.out() = c.ShapeOfRank(0, SpatialRank(c) + 2);
}

Lowered LowerMaxPoolGrad(Builder& b, const Call& c) {
  Value* input = b.Cast(Last(b, c, 0), c.dtype(2));
  if (IsFloating(input->dtype))
    return Back(b, c, b("_MaxPoolGradient", {input, Last(b, c, 2)}, CoreAttrs(c)));
  Value* positions = b.Emit("_WindowMaxima", {input}, CoreAttrs(c))[1];
  return Back(b, c, SumAtPositions(b, Last(b, c, 2), positions, input));
}

void MaxPoolGradGradShape(Call& c) {
  c.out() = Unify(NodePooledShape(c, Unify(c.shape(0), c.shape(2))), c.shape(1));
}

Lowered ExpandMaxPoolGradGrad(Builder& b, const Call& c) {
  Value* positions = b.Emit("_WindowMaxima", {Last(b, c, 0)}, CoreAttrs(c))[1];
  Value* flat = b.Reshape(Last(b, c, 2), {c.shape(2).count()});
  return Back(b, c, b("GatherV2", {flat, positions, b.Int32(0)}));
}

void AvgPoolGradShape(Call& c) {
  c.out() = Unify(c.ValueAsShape(0), Shape::OfRank(SpatialRank(c) + 2));
  Unify(NodePooledShape(c, c.out()), c.shape(1));
}

Lowered ExpandAvgPoolGrad(Builder& b, const Call& c) {
  const Attrs attrs = CoreAttrs(c).With({{"shape", ChannelsLast(c, c.out()).ToInts()}});
  return Back(b, c, b("_AvgPoolGradient", {Last(b, c, 1)}, attrs));
}

// A V2 pool's last two inputs are the attributes of the older one.
Attrs OlderAttrs(const Call& c) {
  return c.attrs.With(
      {{"ksize", c.value(c.arity() - 2)->ToInts()}, {"strides", c.value(c.arity() - 1)->ToInts()}});
}

template <void (*kOlderRule)(Call&)>
void V2Shape(Call& c) {
  c.out() = Shape::OfRank(4);
  for (const int i : {c.arity() - 2, c.arity() - 1}) Unify(c.ShapeOfRank(i, 1), {4});
  if (!c.value(c.arity() - 2) || !c.value(c.arity() - 1)) return;
  Call older = c;
  older.attrs = OlderAttrs(c);
  kOlderRule(older);
}

Lowered ExpandV2(Builder& b, const Call& c) {
  const std::string_view name = c.op->name();
  return b(name.substr(0, name.size() - 2), {c.inputs.begin(), c.inputs.end() - 2}, OlderAttrs(c));
}

// A max pool's gradient is its Grad. Grad and GradGrad are linear in `grad`, and each is the
// other's transpose.
Values MaxPoolGradient(Builder& b, const Call& c, const Values& g) {
  std::string name(c.op->name());
  const bool v2 = name.ends_with("V2");
  name.resize(name.size() - (v2 ? 2 : 0));
  const bool forward = !name.ends_with("Grad");
  name = name.ends_with("GradGrad") ? name.substr(0, name.size() - 4) : name + "Grad";
  Values inputs = {c.inputs[0], forward ? c.outputs[0] : c.inputs[1], g[0]};
  if (v2) inputs.insert(inputs.end(), c.inputs.end() - 2, c.inputs.end());
  Values result = {b(v2 ? name + "V2" : name, inputs, c.attrs)};
  if (!forward) result = {b("ZerosLike", {inputs[0]}), b("ZerosLike", {inputs[1]}), result[0]};
  result.resize(c.arity());
  return result;
}

Values AvgPoolGradient(Builder& b, const Call& c, const Values& g) {
  const std::string name(c.op->name());
  if (name.ends_with("Grad")) return {nullptr, b(name.substr(0, name.size() - 4), g, c.attrs)};
  return {b(name + "Grad", {b("Shape", c.inputs), g[0]}, c.attrs)};
}

constexpr uint32_t kTraits = kAnyRank | kWidensHalves;

constexpr Op kOps[] = {
    {.signature =
         "MaxPool(input: T) -> (output: T) {T: floats|signed|uint8|qint8|uint16 = float32, ksize: "
         "list(int) >= 4, strides: list(int) >= 4, padding: 'SAME'|'VALID'|'EXPLICIT', "
         "explicit_paddings: list(int) = [], data_format: 'NHWC'|'NCHW'|'NCHW_VECT_C' = 'NHWC'}",
     .summary =
         "Max pooling: the largest value under each position of a window over pixels or channels.",
     .shape = MaxPoolShape,
     .lower = LowerMaxPool,
     .expand = ExpandDepthPool,
     .gradient = MaxPoolGradient,
     .traits = kTraits},
    {.signature = "MaxPool3D(input: T) -> (output: T) {ksize: list(int) >= 5, strides: list(int) "
                  ">= 5, padding: 'SAME'|'VALID', data_format: 'NDHWC'|'NCDHW' = 'NDHWC', T: "
                  "float32|bfloat16|float16}",
     .summary = "MaxPool over volumes.",
     .shape = MaxPoolShape,
     .lower = LowerMaxPool,
     .gradient = MaxPoolGradient,
     .traits = kTraits},
    {.signature = "MaxPoolV2(input: T, ksize: int32, strides: int32) -> (output: T) {T: "
                  "floats|signed|uint8|qint8|uint16 = float32, padding: 'SAME'|'VALID', "
                  "data_format: 'NHWC'|'NCHW'|'NCHW_VECT_C' = 'NHWC'}",
     .summary = "MaxPool with the window's size and strides as inputs.",
     .shape = V2Shape<MaxPoolShape>,
     .expand = ExpandV2,
     .gradient = MaxPoolGradient,
     .traits = kAnyRank},
    {.signature =
         "MaxPoolGrad(orig_input: T, orig_output: T, grad: T) -> (output: T) {ksize: list(int) >= "
         "4, strides: list(int) >= 4, padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: "
         "list(int) = [], data_format: 'NHWC'|'NCHW' = 'NHWC', T: reals = float32}",
     .summary = "The gradient of MaxPool.",
     .shape = MaxPoolGradShape,
     .lower = LowerMaxPoolGrad,
     .gradient = MaxPoolGradient,
     .traits = kTraits},
    {.signature = "MaxPool3DGrad(orig_input: TInput, orig_output: TInput, grad: T) -> (output: T) "
                  "{ksize: list(int) >= 5, strides: list(int) >= 5, padding: 'SAME'|'VALID', "
                  "data_format: 'NDHWC'|'NCDHW' = 'NDHWC', T: float32|bfloat16|float16 = float32, "
                  "TInput: float32|bfloat16|float16 = float32}",
     .summary = "The gradient of MaxPool3D.",
     .shape = MaxPoolGradShape,
     .lower = LowerMaxPoolGrad,
     .gradient = MaxPoolGradient,
     .traits = kTraits},
    {.signature = "MaxPoolGradV2(orig_input: T, orig_output: T, grad: T, ksize: int32, strides: "
                  "int32) -> (output: T) {padding: 'SAME'|'VALID', data_format: 'NHWC'|'NCHW' = "
                  "'NHWC', T: reals = float32}",
     .summary = "The gradient of MaxPoolV2.",
     .shape = V2Shape<MaxPoolGradShape>,
     .expand = ExpandV2,
     .gradient = MaxPoolGradient,
     .traits = kAnyRank},
    {.signature = "MaxPoolGradGrad(orig_input: T, orig_output: T, grad: T) -> (output: T) {ksize: "
                  "list(int) >= 4, strides: list(int) >= 4, padding: 'SAME'|'VALID', data_format: "
                  "'NHWC'|'NCHW' = 'NHWC', T: reals}",
     .summary = "The gradient of MaxPoolGrad: `grad` at the position of each window's maximum.",
     .shape = MaxPoolGradGradShape,
     .expand = ExpandMaxPoolGradGrad,
     .gradient = MaxPoolGradient,
     .traits = kTraits},
    {.signature = "MaxPool3DGradGrad(orig_input: T, orig_output: T, grad: T) -> (output: T) "
                  "{ksize: list(int) >= 5, strides: list(int) >= 5, padding: 'SAME'|'VALID', "
                  "data_format: 'NDHWC'|'NCDHW' = 'NDHWC', T: reals}",
     .summary = "The gradient of MaxPool3DGrad.",
     .shape = MaxPoolGradGradShape,
     .expand = ExpandMaxPoolGradGrad,
     .gradient = MaxPoolGradient,
     .traits = kTraits},
    {.signature =
         "MaxPoolGradGradV2(orig_input: T, orig_output: T, grad: T, ksize: int32, strides: int32) "
         "-> (output: T) {padding: 'SAME'|'VALID', data_format: 'NHWC'|'NCHW' = 'NHWC', T: reals}",
     .summary = "The gradient of MaxPoolGradV2.",
     .shape = V2Shape<MaxPoolGradGradShape>,
     .expand = ExpandV2,
     .gradient = MaxPoolGradient,
     .traits = kAnyRank},
    {.signature = "AvgPool(value: T) -> (output: T) {ksize: list(int) >= 4, strides: list(int) >= "
                  "4, padding: 'SAME'|'VALID', data_format: 'NHWC'|'NCHW' = 'NHWC', T: floats}",
     .summary = "Average pooling: the mean under each position of a window, not counting padding.",
     .lower = LowerAvgPool,
     .gradient = AvgPoolGradient,
     .traits = kTraits},
    {.signature =
         "AvgPool3D(input: T) -> (output: T) {ksize: list(int) >= 5, strides: list(int) >= 5, "
         "padding: 'SAME'|'VALID', data_format: 'NDHWC'|'NCDHW' = 'NDHWC', T: floats}",
     .summary = "AvgPool over volumes.",
     .lower = LowerAvgPool,
     .gradient = AvgPoolGradient,
     .traits = kTraits},
    {.signature = "AvgPoolGrad(orig_input_shape: int32, grad: T) -> (output: T) {ksize: list(int) "
                  ">= 4, strides: list(int) >= 4, padding: 'SAME'|'VALID', data_format: "
                  "'NHWC'|'NCHW' = 'NHWC', T: floats}",
     .summary = "The gradient of AvgPool.",
     .shape = AvgPoolGradShape,
     .expand = ExpandAvgPoolGrad,
     .gradient = AvgPoolGradient,
     .traits = kTraits},
    {.signature = "AvgPool3DGrad(orig_input_shape: int32, grad: T) -> (output: T) {ksize: "
                  "list(int) >= 5, strides: list(int) >= 5, padding: 'SAME'|'VALID', data_format: "
                  "'NDHWC'|'NCDHW' = 'NDHWC', T: floats}",
     .summary = "The gradient of AvgPool3D.",
     .shape = AvgPoolGradShape,
     .expand = ExpandAvgPoolGrad,
     .gradient = AvgPoolGradient,
     .traits = kTraits},
    {.signature =
         "_MaxPool(input: T) -> (output: T) {strides: list(int), dilations: list(int), same: bool, "
         "pads: list(int), size: list(int)}",
     .summary = "MaxPool of any rank, channels last.",
     .shape = [](Call& c) { c.out() = PooledShape(c); },
     .prepare = PreparePool<Pooling::kMax>,
     .traits = kAnyRank},
    {.signature =
         "_AvgPool(input: T) -> (output: T) {strides: list(int), dilations: list(int), same: bool, "
         "pads: list(int), size: list(int)}",
     .summary = "AvgPool of any rank, channels last.",
     .shape = [](Call& c) { c.out() = PooledShape(c); },
     .prepare = PreparePool<Pooling::kAverage>,
     .traits = kAnyRank},
    {.signature = "_MaxPoolGradient(input: T, gradient: T) -> (output: T) {strides: list(int), "
                  "dilations: list(int), same: bool, pads: list(int), size: list(int)}",
     .summary = "The gradient of _MaxPool.",
     .shape =
         [](Call& c) {
           Unify(PooledShape(c), c.shape(1));
           SameShape(c);
         },
     .prepare = PrepareMaxPoolGradient},
    {.signature = "_AvgPoolGradient(gradient: T) -> (output: T) {strides: list(int), dilations: "
                  "list(int), same: bool, pads: list(int), size: list(int), shape: list(int)}",
     .summary = "The gradient of _AvgPool, whose input has the given shape.",
     .shape = [](Call& c) { c.out() = c.IntList("shape"); },
     .prepare = PrepareAvgPoolGradient},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
