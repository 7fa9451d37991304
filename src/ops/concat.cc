// Ops that join tensors.
#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

void ConcatShape(Call& c) {
  const int count = c.arity() - 1;
  Require(count > 0, "there is nothing to concatenate");
  const std::optional<int64_t> given = c.ValueAsInt(count);
  int rank = -1;
  for (int i = 0; i < count; ++i) rank = std::max(rank, c.shape(i).rank());
  c.out() = Shape::OfRank(rank);
  if (!given || rank < 0) return;
  const int axis = NormalizeAxis(*given, rank);
  int64_t length = 0;
  for (int i = 0; i < count; ++i) {
    Shape part = c.ShapeOfRank(i, rank);
    length = AddDims(length, std::exchange(part[axis], kUnknownDim));
    Require(part.CompatibleWith(c.out()), "cannot concatenate {} and {} along axis {}", c.shape(0),
            c.shape(i), axis);
    c.out() = Unify(c.out(), part);
  }
  c.out()[axis] = length;
}

Kernel PrepareConcat(const Call& c) {
  const int axis = NormalizeAxis(c.value(c.arity() - 1)->ToInt(), c.out().rank());
  const auto [outer, length, inner] = SplitAround(c.out(), axis);
  std::vector<StridedCopy> copies;
  for (int64_t i = 0, start = 0; i < c.arity() - 1; ++i) {
    const int64_t width = c.inputs[i]->shape[axis] * inner;
    copies.emplace_back(c.dtype(0), StridedView::Dense({outer, width}),
                        StridedView{start, {outer, width}, {length * inner, 1}});
    start += width;
  }
  return [copies = std::move(copies)](Context& x) {
    for (int i = 0; const StridedCopy& copy : copies) copy.Run(x.in<void>(i++), x.out<void>());
  };
}

Values ConcatGradient(Builder& b, const Call& c, const Values& dy) {
  Value* axis = b.Reshape(b.Cast(c.inputs.back(), DType::kInt32), {});
  Values sizes;
  for (int i = 0; i < c.arity() - 1; ++i) sizes.push_back(DimOf(b, c.inputs[i], c.inputs.back()));
  Values gradients =
      b.Emit("SplitV", {dy[0], b("Pack", sizes), axis}, {{"num_split", c.arity() - 1}});
  gradients.push_back(nullptr);
  return gradients;
}

Lowered LowerParallelConcat(Builder& b, const Call& c) {
  Shape row = c.ShapeAttr("shape");
  Require(row.known() && row.rank() > 0 && row[0] == c.arity(),
          "cannot make the shape {} from {} rows", row, c.arity());
  row[0] = 1;
  Values rows;
  for (Value* input : c.inputs) rows.push_back(b("EnsureShape", {input}, {{"shape", row}}));
  return rows.size() == 1 ? rows[0] : b.Concat(std::move(rows), 0);
}

Lowered LowerPack(Builder& b, const Call& c) {
  Value* axis = b.Vector({c.Int("axis")});
  Values parts;
  for (Value* input : c.inputs) parts.push_back(b("ExpandDims", {input, axis}));
  parts.push_back(axis);
  return b("ConcatV2", std::move(parts));
}

void RunConcatOffset(Context& x) {
  Ints offsets(x.in(1).count());
  const int axis = NormalizeAxis(x.in(0).ToInt(), static_cast<int>(offsets.size()));
  for (int i = 1; i < x.call().arity(); ++i) {
    x.out(i - 1) = Tensor::OfInts(offsets, x.call().dtype(i));
    offsets[axis] += x.in(i).ToInts()[axis];
  }
}

constexpr Op kOps[] = {
    {.signature = "ConcatOffset(concat_dim: int32, shape: N*shape_type) -> (offset: N*shape_type) "
                  "{N: int >= 2, shape_type: indices = int32}",
     .summary = "Where tensors of these shapes start within their concatenation.",
     .shape =
         [](Call& c) {
           Require(c.arity() > 1, "there are no shapes");
           for (int i = 1; i < c.arity(); ++i)
             c.out(i - 1) = Unify(c.ShapeOfRank(1, 1), c.shape(i));
         },
     .run = RunConcatOffset,
     .gradient = NoGradient,
     .traits = kAllocates},
    {.signature =
         "ConcatV2(values: N*T, axis: Tidx) -> (output: T) {N: int >= 2, Tidx: indices = int32}",
     .summary = "Concatenates tensors along an existing axis; Pack makes a new one.",
     .shape = ConcatShape,
     .lower = [](Builder&,
                 const Call& c) { return c.arity() == 2 ? Lowered(c.inputs[0]) : Lowered(); },
     .prepare = PrepareConcat,
     .gradient = ConcatGradient,
     .traits = kAnyRank},
    {.signature = "Concat(concat_dim: int32, values: N*T) -> (output: T) {N: int >= 2}",
     .summary = "An older ConcatV2, which takes the axis first.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Values inputs = c.inputs;
       std::rotate(inputs.begin(), inputs.begin() + 1, inputs.end());
       return b("ConcatV2", std::move(inputs));
     }},
    {.signature = "Pack(values: N*T) -> (output: T) {axis: int = 0}",
     .summary = "Stacks tensors of one shape along a new axis.",
     .lower = LowerPack,
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return b.Emit("Unpack", dy, {{"num", c.arity()}, {"axis", c.Int("axis")}});
         }},
    {.signature = "ParallelConcat(values: N*T) -> (output: T) {shape: shape}",
     .summary = "Joins tensors of one row each, into a shape that is given.",
     .lower = LowerParallelConcat},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
