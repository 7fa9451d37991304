// Ops that need to know where the maximum under each window is.
#include "ops/window_maxima.h"

#include "kernels/window_maxima.h"
#include "ops/family.h"
#include "ops/sliding.h"
#include "ops/term_axes.h"

namespace runnel {
namespace {

// A second input is a filter to add.
Ints WindowSize(const Call& c) {
  return c.arity() > 1 ? c.ShapeOfRank(1, 3).ToInts() : c.IntList("size");
}

void MaximaShape(Call& c) {
  const Sliding sliding = Sliding::OfCore(c);
  const Shape input = c.ShapeOfRank(0, sliding.rank() + 2);
  const int64_t channels =
      c.arity() > 1 ? Unify({input.back()}, {WindowSize(c)[2]})[0] : input.back();
  c.out(0) = c.out(1) = sliding.OutputPixels(input, WindowSize(c)).Append(channels);
}

Kernel PrepareMaxima(const Call& c) {
  return [window = Sliding::OfCore(c).Over(c.shape(0), WindowSize(c)),
          within = static_cast<Within>(c.Int("within"))](Context& x) {
    FindWindowMaxima(window, within, x.in(0).dtype(), x.in<void>(0),
                     x.call().arity() > 1 ? x.in<void>(1) : nullptr, x.out<void>(0),
                     x.out<int64_t>(1));
  };
}

Values FindMaxima(Builder& b, const Call& c, Values inputs, Ints size, Within within) {
  const Attrs attrs = Sliding::OfNode(c, 2).ToAttrs(std::move(size));
  return b.Emit("_WindowMaxima", std::move(inputs),
                attrs.With({{"within", static_cast<int>(within)}}));
}

Lowered LowerArgmaxPool(Builder& b, const Call& c) {
  const Values found =
      FindMaxima(b, c, c.inputs, SpatialAttr(c, "ksize", 2),
                 c.Bool("include_batch_in_index") ? Within::kBatch : Within::kImage);
  return Values{found[0], b.Cast(found[1], c.out_dtype(1))};
}

Values ArgmaxPoolGradient(Builder& b, const Call& c, const Values& g) {
  const Term input(b, c.inputs[0]);
  Term positions = Term(b, c.outputs[1]).As(DType::kInt64);
  if (!c.Bool("include_batch_in_index")) {
    const Term image = Int32(b, 0)("Range", Dim(input, 0), 1).As(DType::kInt64);
    const Term size = (Dim(input, 1) * Dim(input, 2) * Dim(input, 3)).As(DType::kInt64);
    positions = positions + Term(b, b.Reshape(image * size, {-1, 1, 1, 1}));
  }
  return {SumAtPositions(b, g[0], positions, input)};
}

// kInput is the input of Dilation2D whose gradient this is.
template <int kInput>
void DilationGradientShape(Call& c) {
  const Shape input = c.ShapeOfRank(0, 4);
  const Shape filter = c.ShapeOfRank(1, 3);
  Unify(Sliding::OfNode(c, 2).OutputPixels(input, filter.sizes()).Append(input[3]), c.shape(2));
  c.out() = c.shape(kInput);
}

template <int kInput>
Lowered ExpandDilationGradient(Builder& b, const Call& c) {
  const Values found = FindMaxima(b, c, {c.inputs[0], c.inputs[1]}, {},
                                  kInput == 0 ? Within::kBatch : Within::kFilter);
  return SumAtPositions(b, c.inputs[2], found[1], c.inputs[kInput]);
}

constexpr Op kOps[] = {
    {.signature = "MaxPoolWithArgmax(input: T) -> (output: T, argmax: Targmax) {ksize: list(int) "
                  ">= 4, strides: list(int) >= 4, Targmax: indices = int64, padding: "
                  "'SAME'|'VALID', include_batch_in_index: bool = false, T: reals}",
     .summary = "MaxPool, with the flat position of each maximum in its image or in the batch.",
     .lower = LowerArgmaxPool,
     .gradient = ArgmaxPoolGradient,
     .traits = kWidensHalves},
    {.signature = "Dilation2D(input: T, filter: T) -> (output: T) {T: reals, strides: list(int) >= "
                  "4, rates: list(int) >= 4, padding: 'SAME'|'VALID'}",
     .summary = "Grey-scale dilation: the largest sum of a pixel and a filter's tap, under each "
                "position of the filter.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return FindMaxima(b, c, c.inputs, {}, Within::kBatch)[0];
     },
     .gradient = [](Builder& b, const Call& c, const Values& g) -> Values {
       const Values inputs = {c.inputs[0], c.inputs[1], g[0]};
       return {b("Dilation2DBackpropInput", inputs, c.attrs),
               b("Dilation2DBackpropFilter", inputs, c.attrs)};
     },
     .traits = kWidensHalves},
    {.signature =
         "Dilation2DBackpropInput(input: T, filter: T, out_backprop: T) -> (in_backprop: T) {T: "
         "reals, strides: list(int) >= 4, rates: list(int) >= 4, padding: 'SAME'|'VALID'}",
     .summary = "The gradient of Dilation2D's input.",
     .shape = DilationGradientShape<0>,
     .expand = ExpandDilationGradient<0>,
     .traits = kAnyRank | kWidensHalves},
    {.signature =
         "Dilation2DBackpropFilter(input: T, filter: T, out_backprop: T) -> (filter_backprop: T) "
         "{T: reals, strides: list(int) >= 4, rates: list(int) >= 4, padding: 'SAME'|'VALID'}",
     .summary = "The gradient of Dilation2D's filter.",
     .shape = DilationGradientShape<1>,
     .expand = ExpandDilationGradient<1>,
     .traits = kAnyRank | kWidensHalves},
    {.signature =
         "_WindowMaxima(inputs: N*T) -> (maxima: T, positions: int64) {strides: list(int), "
         "dilations: list(int), same: bool, pads: list(int), size: list(int), within: int = 0}",
     .summary = "The maximum under each window and its position, perhaps after adding a filter.",
     .shape = MaximaShape,
     .prepare = PrepareMaxima,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace

Value* SumAtPositions(Builder& b, Value* values, Value* positions, Value* like) {
  Value* size = b("Size", {like}, {{"out_type", DType::kInt64}});
  return b("Reshape", {b("UnsortedSegmentSum", {values, positions, size}), b("Shape", {like})});
}

}  // namespace runnel
