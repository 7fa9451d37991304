// Ops that add a border to a tensor.
#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

// With kShrinks, the input is the padded one.
template <bool kShrinks = false>
void PadShape(Call& c) {
  const Shape in = Unify(c.shape(0), Shape::OfRank(Unify(c.shape(1), {kUnknownDim, 2})[0]));
  if (c.arity() > 2) c.ShapeOfRank(2, 0);
  c.out() = Shape::OfRank(in.rank());
  const std::optional<Ints> pads = c.ValueAsInts(1);
  for (int64_t axis = 0; pads && axis < in.rank(); ++axis) {
    const int64_t total = AddDims((*pads)[2 * axis], (*pads)[2 * axis + 1]);
    if (total < 0)
      Fail(Code::kInvalidArgument, "the paddings {} must not be negative", ListToString(*pads));
    if (in[axis] < 0) continue;
    Require(!kShrinks || total < in[axis] || total == 0,
            "the paddings leave nothing of axis {} of the shape {}", axis, in);
    c.out()[axis] = kShrinks ? in[axis] - total : AddDims(in[axis], total);
  }
}

// Copies the input to the middle of the output. Then, axis by axis, border(filled, axis, to, after)
// gives the source of each border. That is in the output if `mirrors`, and else in the third input.
template <class Border>
Kernel PreparePad(const Call& c, bool mirrors, const Border& border) {
  const Shape& in = c.shape(0);
  const Ints pads = c.value(1)->ToInts();
  StridedView filled = StridedView::Dense(c.out());
  for (int axis = 0; axis < in.rank(); ++axis) filled.Narrow(axis, pads[2L * axis], in[axis]);
  const StridedCopy middle(c.dtype(0), StridedView::Dense(in), filled);
  std::vector<StridedCopy> borders;
  for (int axis = in.rank() - 1; axis >= 0; --axis) {
    const int64_t before = pads[2L * axis];
    StridedView whole = filled;
    whole.Narrow(axis, in[axis] > 0 ? -before : 0, c.out()[axis]);
    for (const bool after : {false, true}) {
      StridedView to = whole;
      to.Narrow(axis, after ? before + in[axis] : 0, pads[2L * axis + after]);
      if (to.count() > 0) borders.emplace_back(c.dtype(0), border(filled, axis, to, after), to);
    }
    filled = whole;
  }
  return [middle, borders = std::move(borders), mirrors](Context& x) {
    middle.Run(x.in<void>(0), x.out<void>());
    for (const StridedCopy& copy : borders)
      copy.Run(mirrors ? x.out<void>() : x.in<void>(2), x.out<void>());
  };
}

Kernel PrepareConstantPad(const Call& c) {
  return PreparePad(c, false, [](const StridedView&, int, const StridedView& to, bool) {
    return StridedView().BroadcastTo(to.dims);
  });
}

Kernel PrepareMirrorPad(const Call& c) {
  const int64_t skip = c.String("mode") == "REFLECT";  // The edge itself is not repeated.
  return PreparePad(c, true, [&](StridedView filled, int axis, const StridedView& to, bool after) {
    const int64_t width = to.dims[axis];
    const int64_t dim = filled.dims[axis];
    Require(width <= dim - skip, "cannot mirror {} elements of axis {} of the shape {}", width,
            axis, c.shape(0));
    filled.Narrow(axis, after ? dim - 1 - skip : width - 1 + skip, width, -1);
    return filled;
  });
}

Lowered DropEmptyPad(Builder& /*b*/, const Call& c) {
  return c.out().known() && c.out() == c.shape(0) ? Lowered(c.inputs[0]) : Lowered();
}

// Padding the numbers of the rows, up to the last padded axis, tells where each row came from.
Lowered ExpandMirrorGradient(Builder& b, const Call& c) {
  Ints pads = c.value(1)->ToInts();
  while (!pads.empty() && pads.back() == 0 && pads.end()[-2] == 0) pads.resize(pads.size() - 2);
  const Shape outer = c.out().Slice(0, static_cast<int>(pads.size() / 2));
  Value* count = Int64(b, outer.count());
  Value* rows = b.Reshape(b("Range", {Int64(b, 0), count, Int64(b, 1)}), outer);
  Value* sources = b("MirrorPad", {rows, b.Reshape(b.Vector(pads), {outer.rank(), 2})},
                     {{"mode", c.String("mode")}});
  return b.Reshape(b("UnsortedSegmentSum", {c.inputs[0], sources, count}), c.out());
}

Values PadGradient(Builder& b, const Call& c, const Values& dy) {
  Value* before = b("GatherV2", {AsInt64(b, c.inputs[1]), b.Int32(0), b.Int32(1)});
  return PassGradient(b, c, {b("Slice", {dy[0], before, DimsOf(b, c.inputs[0])})});
}

constexpr Op kOps[] = {
    {.signature = "Pad(input: T, paddings: Tpaddings) -> (output: T) {Tpaddings: indices = int32}",
     .summary = "Adds zeros around a tensor; `paddings` has a row [before, after] for each axis.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("PadV2", {c.inputs[0], c.inputs[1], b.Scalar(c.inputs[0], 0)});
     }},
    {.signature = "PadV2(input: T, paddings: Tpaddings, constant_values: T) -> (output: T) "
                  "{Tpaddings: indices = int32}",
     .summary = "Pad, with a given value in place of zeros.",
     .shape = PadShape<>,
     .lower = DropEmptyPad,
     .prepare = PrepareConstantPad,
     .gradient = PadGradient,
     .traits = kAnyRank},
    {.signature = "MirrorPad(input: T, paddings: Tpaddings) -> (output: T) {Tpaddings: indices = "
                  "int32, mode: 'REFLECT'|'SYMMETRIC'}",
     .summary = "Extends each axis with its mirror image.",
     .shape = PadShape<>,
     .lower = DropEmptyPad,
     .prepare = PrepareMirrorPad,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("MirrorPadGrad", {dy[0], c.inputs[1]}, c.attrs), nullptr};
     },
     .traits = kAnyRank},
    {.signature = "MirrorPadGrad(input: T, paddings: Tpaddings) -> (output: T) {Tpaddings: indices "
                  "= int32, mode: 'REFLECT'|'SYMMETRIC'}",
     .summary = "The gradient of MirrorPad: each border is folded back and added.",
     .shape = PadShape<true>,
     .expand = ExpandMirrorGradient,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("MirrorPad", {dy[0], c.inputs[1]}, c.attrs), nullptr};
     },
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
