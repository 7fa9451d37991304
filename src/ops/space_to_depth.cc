// Ops that trade an image's blocks of pixels for channels.
#include "ops/family.h"

namespace runnel {
namespace {

// The channels are the last axis in NHWC, and else the second. NCHW_VECT_C has four more channels
// for each of those, on a fifth axis.
bool ChannelsLast(const Call& c) { return c.String("data_format") == "NHWC"; }

template <bool kToSpace>
void TradedShape(Call& c) {
  const int64_t block = c.Int("block_size");
  Shape& out = c.out() = c.String("data_format") == "NCHW_VECT_C"
                             ? Unify(c.shape(0), {-1, -1, -1, -1, 4})
                             : c.ShapeOfRank(0, 4);
  for (int axis = 1; axis < 4; ++axis) {
    const bool channels = axis == (ChannelsLast(c) ? 3 : 1);
    const int64_t factor = channels ? MultiplyDims(block, block) : block;
    out[axis] =
        channels == kToSpace ? DivideDim(out[axis], factor) : MultiplyDims(out[axis], factor);
  }
}

// With N, H and W of the deep side, C of the wide one, and Y and X within a block, the deep side is
// NHWYXC or NYXCHW, and the wide one NHYWXC or NCHYWX.
template <bool kToSpace>
StridedView TradedView(const Call& c) {
  const Shape& deep = kToSpace ? c.shape(0) : c.out();
  const Shape& wide = kToSpace ? c.out() : c.shape(0);
  const int64_t block = c.Int("block_size");
  const Shape split =
      ChannelsLast(c)
          ? Shape{deep[0], deep[1], deep[2], block, block, wide[3]}
          : Shape{deep[0], block, block, wide[1], deep[2], deep[3], deep.Count(4, deep.rank())};
  const Ints to_space = ChannelsLast(c) ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 3, 4, 1, 5, 2, 6};
  StridedView view = StridedView::Dense(split).Permuted(to_space);
  if (kToSpace) return view;
  Ints to_depth(to_space.size());
  for (int64_t i = 0; const int64_t axis : to_space) to_depth[axis] = i++;
  return StridedView::Dense(view.dims).Permuted(to_depth);
}

constexpr Op kOps[] = {
    {.signature = "DepthToSpace(input: T) -> (output: T) {block_size: int >= 2, data_format: "
                  "'NHWC'|'NCHW'|'NCHW_VECT_C' = 'NHWC'}",
     .summary = "Spreads each pixel's channels over a square block of pixels.",
     .shape = TradedShape<true>,
     .view = TradedView<true>,
     .gradient = [](Builder& b, const Call& c,
                    const Values& dy) { return b.Emit("SpaceToDepth", dy, c.attrs); },
     .traits = kAnyRank},
    {.signature = "SpaceToDepth(input: T) -> (output: T) {block_size: int >= 2, data_format: "
                  "'NHWC'|'NCHW'|'NCHW_VECT_C' = 'NHWC'}",
     .summary = "Gathers each square block of pixels into the channels of one.",
     .shape = TradedShape<false>,
     .view = TradedView<false>,
     .gradient = [](Builder& b, const Call& c,
                    const Values& dy) { return b.Emit("DepthToSpace", dy, c.attrs); },
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
