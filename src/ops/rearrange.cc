// Ops that reorder or repeat elements.
#include <bitset>

#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

void TransposeShape(Call& c) {
  const Shape in = Unify(c.shape(0), Shape::OfRank(c.ShapeOfRank(1, 1)[0]));
  const int rank = in.rank();
  c.out() = Shape::OfRank(rank);
  const std::optional<Ints> order = c.ValueAsInts(1);
  std::bitset<kMaxRank> seen;
  for (int i = 0; order && i < rank; ++i) {
    const int axis = NormalizeAxis((*order)[i], rank);
    if (seen[axis]) Fail(Code::kInvalidArgument, "{} is not a permutation", ListToString(*order));
    seen[axis] = true;
    c.out()[i] = in[axis];
  }
}

Values TransposeGradient(Builder& b, const Call& c, const Values& dy) {
  Value* order = b("FloorMod", {AsInt64(b, c.inputs[1]), CountOf(b, c.inputs[1])});
  return {b("Transpose", {dy[0], b("InvertPermutation", {order})}), nullptr};
}

Ints Axes(const Call& c, int input) {
  Ints axes = c.value(input)->ToInts();
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, c.shape(0).rank());
  return axes;
}

void ReverseShape(Call& c) {
  c.ShapeOfRank(1, 1);
  SameShape(c);
  if (!c.value(1)) return;
  std::bitset<kMaxRank> seen;
  for (const int64_t axis : Axes(c, 1)) {
    Require(!seen[axis], "axis {} is given more than once", axis);
    seen[axis] = true;
  }
}

StridedView ReverseView(const Call& c) {
  StridedView view = StridedView::Dense(c.shape(0));
  for (const int64_t axis : Axes(c, 1))
    view.Narrow(static_cast<int>(axis), view.dims[axis] - 1, view.dims[axis], -1);
  return view;
}

void RollShape(Call& c) {
  Require(Unify(c.shape(1), c.shape(2)).rank() <= 1,
          "expected at most a vector of shifts, got the shape {}", c.shape(1));
  c.out() = c.ShapeOfLeastRank(0, 1);
  c.value(1);
  if (c.value(2) && c.out().has_rank()) Axes(c, 2);
}

// Each axis that is rolled cuts every box in two, which trade places.
Kernel PrepareRoll(const Call& c) {
  const Shape& shape = c.out();
  const Ints given = c.value(1)->ToInts();
  Ints shifts(shape.rank());
  for (size_t i = 0; const int64_t axis : Axes(c, 2))
    shifts[axis] = (shifts[axis] + given[i++] % shape[axis] + shape[axis]) % shape[axis];
  std::vector<std::pair<StridedView, StridedView>> boxes = {
      {StridedView::Dense(shape), StridedView::Dense(shape)}};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t shift = shifts[axis];
    const int64_t rest = shape[axis] - shift;
    for (size_t i = 0, count = shift > 0 ? boxes.size() : 0; i < count; ++i) {
      auto wrapped = boxes[i];
      wrapped.first.Narrow(axis, rest, shift);
      wrapped.second.Narrow(axis, 0, shift);
      boxes[i].first.Narrow(axis, 0, rest);
      boxes[i].second.Narrow(axis, shift, rest);
      boxes.push_back(std::move(wrapped));
    }
  }
  std::vector<StridedCopy> copies;
  for (const auto& [from, to] : boxes) copies.emplace_back(c.dtype(0), from, to);
  return [copies = std::move(copies)](Context& x) {
    for (const StridedCopy& copy : copies) copy.Run(x.in<void>(0), x.out<void>());
  };
}

void TileShape(Call& c) {
  const Shape in = Unify(c.shape(0), Shape::OfRank(c.ShapeOfRank(1, 1)[0]));
  c.out() = Unify(c.ValueAsShape(1), Shape::OfRank(in.rank()));
  for (int axis = 0; axis < in.rank(); ++axis) {
    int64_t& dim = c.out()[axis];
    dim = dim == 0 || in[axis] == 0 ? 0 : MultiplyDims(dim, in[axis]);
  }
}

// Each axis is split into its repeats and its own length, and the repeats are summed.
Values TileGradient(Builder& b, const Call& c, const Values& dy) {
  Value* pairs = b("Pack", {AsInt64(b, c.inputs[1]), DimsOf(b, c.inputs[0])}, {{"axis", 1}});
  Value* repeats = b("Range", {Int64(b, 0), CountOf(b, pairs), Int64(b, 2)});
  return {b("Sum", {b("Reshape", {dy[0], b.Reshape(pairs, {-1})}), repeats}), nullptr};
}

StridedView TileView(const Call& c) {
  const StridedView dense = StridedView::Dense(c.shape(0));
  StridedView view;
  for (int axis = 0; axis < dense.rank(); ++axis) {
    view.dims.insert(view.dims.end(), {c.out()[axis] / dense.dims[axis], dense.dims[axis]});
    view.strides.insert(view.strides.end(), {0, dense.strides[axis]});
  }
  return view;
}

void BroadcastToShape(Call& c) {
  c.out() = c.ValueAsShape(1);
  const Shape both = Broadcast(c.shape(0), c.out());
  Require(both.CompatibleWith(c.out()), "cannot broadcast {} to {}", c.shape(0), c.out());
  c.out() = Unify(c.out(), both);
}

void RunInvertPermutation(Context& x) {
  const Ints order = x.in(0).ToInts();
  Ints inverse(order.size(), -1);
  for (int64_t i = 0; const int64_t place : order) {
    if (place < 0 || place >= std::ssize(order) || inverse[place] >= 0)
      Fail(Code::kInvalidArgument, "{} is not a permutation", ListToString(order));
    inverse[place] = i++;
  }
  x.out() = Tensor::OfInts(inverse, x.call().out_dtype());
}

constexpr Op kOps[] = {
    {.signature = "Transpose(x: T, perm: Tperm) -> (y: T) {Tperm: indices = int32}",
     .summary = "Reorders axes: axis i of the output is axis perm[i] of the input.",
     .shape = TransposeShape,
     .view = [](const Call& c) { return StridedView::Dense(c.shape(0)).Permuted(Axes(c, 1)); },
     .gradient = TransposeGradient,
     .traits = kAnyRank},
    {.signature = "ConjugateTranspose(x: T, perm: Tperm) -> (y: T) {Tperm: indices = int32}",
     .summary = "Transpose, with complex numbers conjugated.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Value* y = b("Transpose", c.inputs);
       return IsComplex(y->dtype) ? b("Conj", {y}) : y;
     }},
    {.signature = "InvertPermutation(x: T) -> (y: T) {T: indices = int32}",
     .summary = "The permutation that undoes this one.",
     .shape = [](Call& c) { c.out() = c.ShapeOfRank(0, 1); },
     .run = RunInvertPermutation,
     .gradient = NoGradient,
     .traits = kAllocates},
    {.signature = "ReverseV2(tensor: T, axis: Tidx) -> (output: T) {Tidx: indices = int32, T: "
                  "reals|complexes|string|bool}",
     .summary = "Reverses the given axes.",
     .shape = ReverseShape,
     .view = ReverseView,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("ReverseV2", {dy[0], c.inputs[1]}), nullptr};
     }},
    {.signature = "Roll(input: T, shift: Tshift, axis: Taxis) -> (output: T) {Tshift: indices, "
                  "Taxis: indices}",
     .summary = "Shifts elements along axes; those that pass one end come in at the other.",
     .shape = RollShape,
     .prepare = PrepareRoll,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("Roll", {dy[0], b("Neg", {c.inputs[1]}), c.inputs[2]}), nullptr, nullptr};
     },
     .traits = kAnyRank},
    {.signature =
         "Tile(input: T, multiples: Tmultiples) -> (output: T) {Tmultiples: indices = int32}",
     .summary = "Repeats a tensor along each axis.",
     .shape = TileShape,
     .view = TileView,
     .gradient = TileGradient,
     .traits = kAnyRank},
    {.signature = "BroadcastTo(input: T, shape: Tidx) -> (output: T) {Tidx: indices = int32}",
     .summary = "Repeats a tensor to fill a shape, by NumPy's rules.",
     .shape = BroadcastToShape,
     .view = [](const Call& c) { return StridedView::Dense(c.shape(0)).BroadcastTo(c.out()); },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {SumToShapeOf(b, dy[0], c.inputs[0]), nullptr};
     },
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
