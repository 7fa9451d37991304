// Ops that trade an image's blocks for batch entries. Dilated convolutions are often written with
// them.
#include <numeric>

#include "ops/family.h"
#include "ops/sliding.h"
#include "ops/view.h"

namespace runnel {
namespace {

// Checks the inputs. Returns the block's sides and the margins, if they are known.
std::optional<std::pair<Ints, Ints>> BlockAndMargins(Call& c) {
  const int64_t rank = c.ShapeOfRank(1, 1)[0];
  Unify(c.shape(2), {rank, 2});
  c.ShapeOfLeastRank(0, static_cast<int>(std::clamp<int64_t>(rank, 0, kMaxRank)) + 1);
  c.out() = Shape::OfRank(c.shape(0).rank());
  const auto block = c.ValueAsInts(1);
  const auto margins = c.ValueAsInts(2);
  if (!block || !margins) return std::nullopt;
  if (Shape(*block).count() < 1 || !Shape(*margins).known()) {
    Fail(Code::kInvalidArgument, "cannot use the block {} with the margins {}",
         ListToString(*block), ListToString(*margins));
  }
  c.out() = c.shape(0);
  return std::pair(*block, *margins);
}

void ToBatchShape(Call& c) {
  const auto given = BlockAndMargins(c);
  if (!given) return;
  const auto& [block, pads] = *given;
  c.out()[0] = MultiplyDims(c.out()[0], Shape(block).count());
  for (int64_t i = 0; i < std::ssize(block); ++i) {
    c.out()[i + 1] =
        DivideDim(AddDims(c.out()[i + 1], AddDims(pads[2 * i], pads[2 * i + 1])), block[i]);
  }
}

void ToSpaceShape(Call& c) {
  const auto given = BlockAndMargins(c);
  if (!given) return;
  const auto& [block, crops] = *given;
  c.out()[0] = DivideDim(c.out()[0], Shape(block).count());
  for (int64_t i = 0; i < std::ssize(block); ++i) {
    const int64_t whole = MultiplyDims(c.out()[i + 1], block[i]);
    const int64_t cropped = AddDims(crops[2 * i], crops[2 * i + 1]);
    Require(whole < 0 || cropped <= whole, "cannot crop {} from {}", cropped, whole);
    c.out()[i + 1] = whole < 0 ? whole : whole - cropped;
  }
}

// The two layouts of the same elements, with every spatial axis split by its side of the block.
struct Layouts {
  // `batched` is the shape on the batch side.
  Layouts(const Shape& batched, const Ints& block)
      : batch(block), space({batched[0] / Shape(block).count()}) {
    const int64_t rank = std::ssize(block);
    batch.Append(space[0]);
    to_space = {rank};
    uncropped = space;
    for (int64_t i = 0; i < rank; ++i) {
      batch.Append(batched[i + 1]);
      space.Append(batched[i + 1]).Append(block[i]);
      uncropped.Append(batched[i + 1] * block[i]);
      to_space.insert(to_space.end(), {rank + 1 + i, i});
    }
    const Shape rest = batched.Slice(static_cast<int>(rank) + 1);
    batch.Append(rest.count());
    space.Append(rest.count());
    uncropped.Append(rest.sizes());
    to_space.push_back(2 * rank + 1);
  }

  Shape batch, space, uncropped;
  Ints to_space;
};

Lowered ExpandToBatch(Builder& b, const Call& c) {
  const Layouts layouts(c.out(), c.value(1)->ToInts());
  Ints pads = c.value(2)->ToInts();
  pads.insert(pads.begin(), 2, 0);
  pads.resize(2L * c.out().rank());
  Value* x = b.Reshape(b("Pad", {c.inputs[0], b.Reshape(b.Vector(pads), {c.out().rank(), 2})}),
                       layouts.space);
  return b.Reshape(b("Transpose", {x, b("InvertPermutation", {b.Vector(layouts.to_space)})}),
                   c.out());
}

Lowered ExpandToSpace(Builder& b, const Call& c) {
  const Layouts layouts(c.shape(0), c.value(1)->ToInts());
  const Ints crops = c.value(2)->ToInts();
  Value* x = b.Reshape(b.Transpose(b.Reshape(c.inputs[0], layouts.batch), layouts.to_space),
                       layouts.uncropped);
  for (int axis = 1; axis <= std::ssize(crops) / 2; ++axis)
    x = b.Narrow(x, axis, crops[2L * axis - 2], c.out()[axis]);
  return x;
}

// A plain convolution between the two is a dilated one. One of a single axis runs with an axis of
// one before it.
Lowered RecognizeDilation(Builder& b, const Call& c) {
  const Call* conv = c.IsStatic() ? SkipReshape(c.inputs[0])->From("_Conv") : nullptr;
  const Call* split = conv ? SkipReshape(conv->inputs[0])->From("SpaceToBatchND") : nullptr;
  if (!split || !split->IsStatic() || !conv->IsStatic() ||
      split->constant(1)->ToInts() != c.value(1)->ToInts())
    return {};
  Sliding sliding = Sliding::OfCore(*conv);
  const Ints block = c.value(1)->ToInts();
  const int64_t added = sliding.rank() - std::ssize(block);
  const auto widened = [&](const Shape& shape) {
    return added == 1 ? shape.Inserting(1, 1) : shape;
  };
  const Ints ones(sliding.rank(), 1);
  if (added < 0 || added > 1 || conv->shape(0) != widened(split->out()) ||
      conv->out() != widened(c.shape(0)))
    return {};
  if (sliding.same || sliding.strides != ones || sliding.dilations != ones ||
      sliding.pads != Ints(sliding.pads.size()))
    return {};
  const Ints pads = split->constant(2)->ToInts();
  const Ints crops = c.value(2)->ToInts();
  for (int64_t i = 0; i < std::ssize(pads); ++i) {
    if (pads[i] < crops[i]) return {};
    sliding.pads[2 * added + i] = pads[i] - crops[i];
    sliding.dilations[added + i / 2] = block[i / 2];
  }
  return b.Reshape(
      b("_Conv", {b.Reshape(split->inputs[0], widened(split->shape(0))), conv->inputs[1]},
        sliding.ToAttrs()),
      c.out());
}

// The lowering of the older spellings, which take images and a square block.
Lowered WithSquareBlock(Builder& b, const Call& c) {
  const int64_t side = c.Int("block_size");
  Value* images = c.shape(0).rank() == 4
                      ? c.inputs[0]
                      : b("EnsureShape", {c.inputs[0]}, {{"shape", Shape::OfRank(4)}});
  return b(fmt::format("{}ND", c.op->name()), {images, b.Vector({side, side}), c.inputs[1]});
}

constexpr Op kOps[] = {
    {.signature = "SpaceToBatchND(input: T, block_shape: Tblock_shape, paddings: Tpaddings) -> "
                  "(output: T) {Tblock_shape: indices = int32, Tpaddings: indices = int32}",
     .summary = "Pads images, and makes a batch entry of each position within a block.",
     .shape = ToBatchShape,
     .expand = ExpandToBatch,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("BatchToSpaceND", {dy[0], c.inputs[1], c.inputs[2]}), nullptr, nullptr};
     },
     .traits = kExpandsLast},
    {.signature = "BatchToSpaceND(input: T, block_shape: Tblock_shape, crops: Tcrops) -> (output: "
                  "T) {Tblock_shape: indices = int32, Tcrops: indices = int32}",
     .summary = "Interleaves batch entries into blocks, and crops: the inverse of SpaceToBatchND.",
     .shape = ToSpaceShape,
     .lower = RecognizeDilation,
     .expand = ExpandToSpace,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("SpaceToBatchND", {dy[0], c.inputs[1], c.inputs[2]}), nullptr, nullptr};
     }},
    {.signature = "SpaceToBatch(input: T, paddings: Tpaddings) -> (output: T) {Tpaddings: indices "
                  "= int32, block_size: int >= 2}",
     .summary = "SpaceToBatchND with a square block.",
     .lower = WithSquareBlock},
    {.signature = "BatchToSpace(input: T, crops: Tidx) -> (output: T) {block_size: int >= 2, Tidx: "
                  "indices = int32}",
     .summary = "BatchToSpaceND with a square block.",
     .lower = WithSquareBlock},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
