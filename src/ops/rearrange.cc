// Ops that reorder or repeat elements.
#include "ops/family.h"

namespace runnel {
namespace {

void TransposeShape(Call& c) {
  const int rank = c.shape(0).rank();
  Unify(c.ShapeOfRank(1, 1), {rank});
  c.out() = Shape::OfRank(rank);
  const std::optional<Ints> order = c.ValueAsInts(1);
  std::vector<bool> seen(rank);
  for (int i = 0; order && i < rank; ++i) {
    const int axis = NormalizeAxis((*order)[i], rank);
    if (seen[axis]) Fail(Code::kInvalidArgument, "{} is not a permutation", ListToString(*order));
    seen[axis] = true;
    c.out()[i] = c.shape(0)[axis];
  }
}

Ints Axes(const Call& c, int input) {
  Ints axes = c.value(input)->ToInts();
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, c.shape(0).rank());
  return axes;
}

StridedView ReverseView(const Call& c) {
  StridedView view = StridedView::Dense(c.shape(0));
  for (const int64_t axis : Axes(c, 1)) {
    Require(view.strides[axis] > 0, "axis {} is given more than once", axis);
    view.Narrow(static_cast<int>(axis), view.dims[axis] - 1, view.dims[axis], -1);
  }
  return view;
}

void TileShape(Call& c) {
  Unify(c.ShapeOfRank(1, 1), {c.shape(0).rank()});
  c.out() = Unify(c.ValueAsShape(1), Shape::OfRank(c.shape(0).rank()));
  for (int axis = 0; axis < c.out().rank(); ++axis)
    c.out()[axis] = MultiplyDims(c.out()[axis], c.shape(0)[axis]);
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
  Require(Broadcast(c.shape(0), c.out()).CompatibleWith(c.out()), "cannot broadcast {} to {}",
          c.shape(0), c.out());
}

int64_t BlockSize(const Call& c) {
  const std::string& format = c.String("data_format");
  if (format != "NHWC")
    Fail(Code::kUnimplemented, "Runnel supports only NHWC for this op, not {}", format);
  Require(c.Int("block_size") >= 2, "block_size must be 2 or more, not {}", c.Int("block_size"));
  return c.Int("block_size");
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

constexpr int64_t kSwapBlockAxes[] = {0, 1, 3, 2, 4, 5};

constexpr Op kOps[] = {
    {.signature = "Transpose(x: T, perm: Tperm) -> (y: T) {Tperm: indices = int32}",
     .summary = "Reorders axes: axis i of the output is axis perm[i] of the input.",
     .shape = TransposeShape,
     .view = [](const Call& c) { return StridedView::Dense(c.shape(0)).Permuted(Axes(c, 1)); }},
    {.signature = "InvertPermutation(x: T) -> (y: T) {T: indices = int32}",
     .summary = "The permutation that undoes this one.",
     .shape = [](Call& c) { c.out() = c.ShapeOfRank(0, 1); },
     .run = RunInvertPermutation,
     .traits = kAllocates},
    {.signature = "ReverseV2(tensor: T, axis: Tidx) -> (output: T) {Tidx: indices = int32, T: "
                  "reals|complexes|string|bool}",
     .summary = "Reverses the given axes.",
     .shape =
         [](Call& c) {
           c.ShapeOfRank(1, 1);
           c.value(1);
           SameShape(c);
         },
     .view = ReverseView},
    {.signature =
         "Tile(input: T, multiples: Tmultiples) -> (output: T) {Tmultiples: indices = int32}",
     .summary = "Repeats a tensor along each axis.",
     .shape = TileShape,
     .view = TileView},
    {.signature = "BroadcastTo(input: T, shape: Tidx) -> (output: T) {Tidx: indices = int32}",
     .summary = "Repeats a tensor to fill a shape, by NumPy's rules.",
     .shape = BroadcastToShape,
     .view = [](const Call& c) { return StridedView::Dense(c.shape(0)).BroadcastTo(c.out()); },
     .traits = kAnyRank},
    {.signature = "DepthToSpace(input: T) -> (output: T) {block_size: int >= 2, data_format: "
                  "'NHWC'|'NCHW'|'NCHW_VECT_C' = 'NHWC'}",
     .summary = "Spreads each pixel's channels over a square block of pixels.",
     .shape =
         [](Call& c) {
           const Shape in = c.ShapeOfRank(0, 4);
           const int64_t block = BlockSize(c);
           c.out() = {in[0], MultiplyDims(in[1], block), MultiplyDims(in[2], block),
                      DivideDim(in[3], MultiplyDims(block, block))};
         },
     .view =
         [](const Call& c) {
           const Shape& in = c.shape(0);
           return StridedView::Dense({in[0], in[1], in[2], BlockSize(c), BlockSize(c), c.out()[3]})
               .Permuted(kSwapBlockAxes);
         }},
    {.signature = "SpaceToDepth(input: T) -> (output: T) {block_size: int >= 2, data_format: "
                  "'NHWC'|'NCHW'|'NCHW_VECT_C' = 'NHWC'}",
     .summary = "Gathers each square block of pixels into the channels of one.",
     .shape =
         [](Call& c) {
           const Shape in = c.ShapeOfRank(0, 4);
           const int64_t block = BlockSize(c);
           c.out() = {in[0], DivideDim(in[1], block), DivideDim(in[2], block),
                      MultiplyDims(in[3], MultiplyDims(block, block))};
         },
     .view =
         [](const Call& c) {
           const Shape& out = c.out();
           return StridedView::Dense(
                      {out[0], out[1], BlockSize(c), out[2], BlockSize(c), c.shape(0)[3]})
               .Permuted(kSwapBlockAxes);
         }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
