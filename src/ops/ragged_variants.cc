// Ragged tensors packed into variants, so that lists and datasets can hold them.
#include "ops/dimensions.h"
#include "ops/ragged.h"

namespace runnel {
namespace {

struct PackedRagged : Object, Ragged {
  explicit PackedRagged(Ragged ragged) : Ragged(std::move(ragged)) {}
};

void ToVariantShape(Call& c) {
  const int levels = c.arity() - 1;
  CheckRaggedInputs(c, levels);
  c.out() = Shape();
  if (!c.Bool("batched_input")) return;
  const int64_t size = c.ShapeOfLeastRank(0, 1).has_rank() ? c.shape(0)[0] : kUnknownDim;
  Require(size != 0 || levels == 0, "the splits must not be empty");
  c.out() = {size < 0 || levels == 0 ? size : size - 1};
}

// It shares the values.
Ragged RowOf(const Ragged& batch, int64_t row) {
  Shape shape = batch.values.shape();
  const int64_t width = shape.Count(1, shape.rank());
  if (batch.splits.empty()) return {{}, batch.values.View(shape.Slice(1), row * width)};
  Ragged one = {std::vector<Ints>(batch.splits.size() - 1, {0})};
  std::pair rows = {batch.splits[0][row], batch.splits[0][row + 1]};
  for (size_t level = 0; level < one.splits.size(); ++level)
    rows = AppendRows(batch.splits[level + 1], rows, one.splits[level]);
  shape[0] = rows.second - rows.first;
  one.values = batch.values.View(shape, rows.first * width);
  return one;
}

void RunToVariant(Context& x) {
  Ragged ragged = Ragged::FromInputs(x, x.call().arity() - 1);
  ragged.values = ragged.values.Retained();
  for (int64_t row = 0; row < x.out().count(); ++row)
    x.out<Handle>()[row] =
        std::make_shared<PackedRagged>(x.out().rank() == 0 ? ragged : RowOf(ragged, row));
}

Values ToVariantGradient(Builder& b, const Call& c, const Values& gradients) {
  const int levels = c.arity() - 1;
  Value* values = c.inputs.back();
  const Attrs attrs = {{"input_ragged_rank", std::max(0, levels - c.Bool("batched_input"))},
                       {"output_ragged_rank", levels},
                       {"Tvalues", values->dtype},
                       {"Tsplits", c.Type("Tsplits")}};
  Values result(c.inputs.size());
  result.back() =
      ReshapeLike(b, b.Emit("RaggedTensorFromVariant", gradients, attrs).back(), values);
  return result;
}

// The levels of each packed tensor. Each axis of the variants adds one, unless there are to be
// none.
int64_t PackedLevels(const Call& c) {
  const int64_t levels = std::ssize(c.outputs) - 1;
  const int64_t given = c.Int("input_ragged_rank");
  const int rank = c.shape(0).rank();
  const int64_t inner = levels == 0 && rank == 1 ? 0 : levels - rank;
  Require(inner >= 0 && (given == -1 || given == inner),
          "variants of shape {} and ragged rank {} cannot make the ragged rank {}", c.shape(0),
          given, levels);
  return inner;
}

void FromVariantShape(Call& c) {
  if (c.shape(0).has_rank()) PackedLevels(c);
  for (size_t i = 0; i + 1 < c.outputs.size(); ++i) c.outputs[i]->shape = Shape::OfRank(1);
}

// Puts the parts' values one after another; with `stack`, along a new axis.
Tensor JoinValues(std::span<const Ragged* const> parts, DType dtype, bool stack) {
  const auto item = [&](const Ragged* part) { return part->values.shape().Slice(stack ? 0 : 1); };
  Shape shape = (parts.empty() ? Shape() : item(parts[0])).Inserting(0, 0);
  for (const Ragged* part : parts) {
    Require(item(part) == shape.Slice(1), "cannot join values of the shapes {} and {}",
            parts[0]->values.shape(), part->values.shape());
    shape[0] = AddDims(shape[0], stack ? 1 : part->values.dim(0));
  }
  Tensor joined(dtype, shape);
  for (int64_t next = 0; const Ragged* part : parts) {
    CopyElements(part->values, 0, joined, next, part->values.count());
    next += part->values.count();
  }
  return joined;
}

void RunFromVariant(Context& x) {
  const int64_t levels = PackedLevels(x.call());
  const DType dtype = x.call().outputs.back()->dtype;
  const bool dense = x.call().outputs.size() == 1;
  std::vector<const Ragged*> parts;
  for (const Handle& handle : x.in(0).flat<Handle>()) {
    const Ragged* part = parts.emplace_back(dynamic_cast<PackedRagged*>(handle.get()));
    Require(part != nullptr, "variant {} does not hold a ragged tensor", parts.size() - 1);
    Require(std::ssize(part->splits) == levels && part->values.dtype() == dtype &&
                (dense || part->values.rank() > 0),
            "expected a ragged tensor of {} with ragged rank {}, got {} {} with {}", dtype, levels,
            part->values.dtype(), part->values.shape(), part->splits.size());
  }
  if (x.in(0).rank() == 0) return parts[0]->ToOutputs(x);
  Ragged whole = {UniformSplits(x.in(0).shape()), JoinValues(parts, dtype, dense)};
  if (dense) return whole.ToOutputs(x);
  const size_t first = whole.splits.size();
  whole.splits.resize(first + 1 + levels, {0});
  for (const Ragged* part : parts) {
    whole.splits[first].push_back(whole.splits[first].back() + part->rows());
    for (int64_t level = 0; level < levels; ++level) {
      const int64_t held =
          AppendRows(part->splits[level], {0, part->rows(level)}, whole.splits[first + 1 + level])
              .second;
      Require(held == part->rows(level + 1), "the splits of level {} must reach all {} rows", level,
              part->rows(level + 1));
    }
  }
  whole.ToOutputs(x);
}

Values FromVariantGradient(Builder& b, const Call& c, const Values& gradients) {
  const int rank = c.shape(0).rank();
  if (rank > 1)
    Fail(Code::kUnimplemented, "the gradient needs at most a vector of variants, got the shape {}",
         c.shape(0));
  Values inputs = c.outputs;
  inputs.back() = gradients.back();
  const int64_t levels = std::ssize(c.outputs) - 1;
  const bool batched =
      rank < 0 ? levels > std::max<int64_t>(0, c.Int("input_ragged_rank")) : rank == 1;
  return {b("RaggedTensorToVariant", std::move(inputs),
            {{"batched_input", batched}, {"RAGGED_RANK", levels}})};
}

constexpr Op kOps[] = {
    {.signature = "RaggedTensorToVariant(rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: "
                  "Tvalues) -> (encoded_ragged: variant) {RAGGED_RANK: int >= 0, Tsplits: indices "
                  "= int64, batched_input: bool}",
     .summary = "Packs a ragged tensor, or each of its rows, into a variant.",
     .shape = ToVariantShape,
     .run = RunToVariant,
     .gradient = ToVariantGradient,
     .traits = kAnyRank | kKeepsInputs},
    {.signature =
         "RaggedTensorFromVariant(encoded_ragged: variant) -> (output_nested_splits: "
         "output_ragged_rank*Tsplits, output_dense_values: Tvalues) {input_ragged_rank: int >= -1, "
         "output_ragged_rank: int >= 0, Tvalues: type, Tsplits: indices = int64}",
     .summary = "Unpacks ragged tensors, and stacks them in the variants' shape.",
     .shape = FromVariantShape,
     .run = RunFromVariant,
     .gradient = FromVariantGradient,
     .traits = kAllocates | kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
