// Ops that rearrange the entries of sparse tensors.
#include "ops/sparse.h"

#include <numeric>

#include "kernels/indexed_copy.h"
#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

void ReshapeShape(Call& c) {
  const Shape indices = Unify(c.shape(0), {kUnknownDim, c.ShapeOfRank(1, 1)[0]});
  c.out(1) = c.ShapeOfRank(2, 1);
  c.out(0) = {indices[0], c.out(1)[0]};
}

void RunReshape(Context& x) {
  const Shape from = x.in(1).ToInts();
  Ints to = x.in(2).ToInts();
  if (const auto free = std::ranges::find(to, -1); free != to.end()) {
    *free = 1;
    const int64_t rest = Shape(to).count();
    *free = rest > 0 ? from.count() / rest : -1;
  }
  if (!from.known() || Shape(to).count() != from.count() ||
      (from.count() == 0 && x.in(0).count() > 0)) {
    Fail(Code::kInvalidArgument, "cannot reshape {} to {}", from, ListToString(x.in(2).ToInts()));
  }
  std::ranges::copy(to, x.out<int64_t>(1));
  if (Shape(to) == from) return CopyElements(x.in(0), 0, x.out(0), 0, x.in(0).count());
  const Positions positions(x.in(0));
  const int64_t rank = std::ssize(to);
  ParallelFor(rank > 0 ? positions.count : 0, 3 * static_cast<double>(x.out(0).count()),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) {
                  int64_t offset = 0;
                  for (int axis = 0; axis < from.rank(); ++axis)
                    offset = offset * from[axis] + positions[i][axis];
                  int64_t* out = x.out<int64_t>(0) + i * rank;
                  for (int64_t axis = rank - 1; axis > 0; --axis)
                    out[axis] = std::exchange(offset, offset / to[axis]) % to[axis];
                  out[0] = offset;
                }
              });
}

// The entries in row-major order of their positions. Equal ones keep their order.
Ints SortedOrder(const Positions& positions) {
  Ints order(positions.count);
  std::iota(order.begin(), order.end(), 0);
  const auto before = [&](int64_t a, int64_t b) {
    return ComparePositions(positions[a], positions[b]) < 0;
  };
  if (std::ranges::is_sorted(order, before)) return order;
  constexpr int kDigit = 8;
  if (positions.count < 1 << kDigit) {
    std::ranges::sort(
        order, [&](int64_t a, int64_t b) { return before(a, b) || (a < b && !before(b, a)); });
    return order;
  }
  // A radix sort, which passes over the digits that all entries share.
  Ints sorted(positions.count);
  for (int64_t axis = positions.rank - 1; axis >= 0; --axis) {
    uint64_t varying = 0;
    for (int64_t i = 0; i < positions.count; ++i)
      varying |= positions[i][axis] ^ positions[0][axis];
    for (int shift = 0; shift < 64 && varying >> shift != 0; shift += kDigit) {
      const auto digit = [&](int64_t i) {
        return static_cast<uint8_t>((positions[i][axis] ^ INT64_MIN) >> shift);
      };
      std::array<int64_t, 1 << kDigit> next = {};
      for (int64_t i = 0; i < positions.count; ++i) ++next[digit(i)];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
      for (const int64_t i : order) sorted[next[digit(i)]++] = i;
      order.swap(sorted);
    }
  }
  return order;
}

// Writes the given entries to the first two outputs, which are allocated.
void KeepEntries(const Context& x, const Tensor& positions, const Tensor& values, IntSpan entries) {
  if (x.out(0).count() > 0)
    GatherRows(positions, SplitAround(positions.shape(), 0), entries, x.out(0));
  if (!entries.empty()) GatherRows(values, SplitAround(values.shape(), 0), entries, x.out(1));
}

// For an op that keeps some of the values: run on their numbers, it tells which went where.
Values KeptValuesGradient(Builder& b, const Call& c, const Values& gradients) {
  Values inputs = c.inputs;
  Value* count = CountOf(b, c.inputs[1]);
  inputs[1] = b("Range", {Int64(b, 0), count, Int64(b, 1)});
  Values result(c.inputs.size());
  result[1] =
      b("UnsortedSegmentSum", {gradients[1], b.Emit(c.op->name(), std::move(inputs))[1], count});
  return result;
}

void ConcatShape(Call& c) {
  const int parts = c.arity() / 3;
  Shape whole = {0, kUnknownDim};
  for (int i = 0; i < parts; ++i) {
    const Shape part = Unify(SparseShape(c, i, parts), {kUnknownDim, whole[1]});
    whole = {AddDims(whole[0], part[0]), part[1]};
  }
  SetSparseOutputs(c, whole[0], whole[1]);
}

void RunConcat(Context& x) {
  const int parts = x.call().arity() / 3;
  Shape whole = x.in(2 * parts).ToInts();
  const int axis = NormalizeAxis(x.call().Int("concat_dim"), whole.rank());
  whole[axis] = 0;
  const Tensor positions(DType::kInt64, x.out(0).shape());
  const Tensor values(x.out(1).dtype(), x.out(1).shape());
  for (int64_t i = 0, first = 0; i < parts; first += x.in(i++).dim(0)) {
    const Shape part = x.in(2 * parts + i).ToInts();
    Require(part.known() && part.Removing(axis) == whole.Removing(axis),
            "cannot join the shapes {} and {} along axis {}", whole, part, axis);
    CopyElements(x.in(i), 0, positions, first * whole.rank(), x.in(i).count());
    CopyElements(x.in(parts + i), 0, values, first, x.in(i).dim(0));
    for (int64_t k = first; k < first + x.in(i).dim(0); ++k)
      positions.data<int64_t>()[k * whole.rank() + axis] += whole[axis];
    whole[axis] = AddDims(whole[axis], part[axis]);
  }
  KeepEntries(x, positions, values, SortedOrder(Positions(positions)));
  std::ranges::copy(whole, x.out<int64_t>(2));
}

void SliceShape(Call& c) {
  SetSparseOutputs(c, kUnknownDim, Unify(Unify({SparseShape(c)[1]}, c.shape(3)), c.shape(4))[0]);
}

void RunSlice(Context& x) {
  const Positions positions(x.in(0));
  const Shape start = x.in(3).ToInts();
  const Shape size = x.in(4).ToInts();
  Require(start.known() && size.known() && Shape(x.in(2).ToInts()).known(),
          "cannot take {} from {} of the shape {}", ListToString(size.sizes()),
          ListToString(start.sizes()), ListToString(x.in(2).ToInts()));
  auto* kept = x.scratch().Get<int64_t>(positions.count + 1);
  int64_t count = 0;
  for (int64_t i = 0; i < positions.count; ++i) {
    bool inside = true;
    for (int axis = 0; axis < start.rank(); ++axis)
      inside &= static_cast<uint64_t>(positions[i][axis] - start[axis]) <
                static_cast<uint64_t>(size[axis]);
    kept[count] = i;
    count += inside;
  }
  auto* moved = x.Allocate(0, {count, positions.rank}).data<int64_t>();
  x.Allocate(1, {count});
  KeepEntries(x, x.in(0), x.in(1), {kept, kept + count});
  auto* dims = x.Allocate(2, {positions.rank}).data<int64_t>();
  for (int axis = 0; axis < start.rank(); ++axis) {
    dims[axis] = std::clamp<int64_t>(x.in<int64_t>(2)[axis] - start[axis], 0, size[axis]);
    for (int64_t i = 0; start[axis] != 0 && i < count; ++i)
      moved[i * positions.rank + axis] -= start[axis];
  }
}

void FillEmptyRowsShape(Call& c) {
  const Shape indices = SparseShape(c);
  Require(indices[1] != 0, "the dense shape must have a dimension");
  c.ShapeOfRank(3, 0);
  c.out(0) = {kUnknownDim, indices[1]};
  c.out(1) = c.out(2) = Shape::OfRank(1);
  if (const Tensor* shape = c.constant(2))
    c.out(2) = {std::max(*shape->data<int64_t>(), kUnknownDim)};
  c.out(3) = {indices[0]};
}

void RunFillEmptyRows(Context& x) {
  const Positions from(x.in(0));
  const int64_t rows = *x.in<int64_t>(2);
  auto* empty = x.Allocate(2, {rows}).data<bool>();
  auto* next =
      x.scratch().Get<int64_t>(rows);  // First each row's size, then where its next entry goes.
  std::fill_n(next, rows, 0);
  for (int64_t i = 0; i < from.count; ++i) {
    const int64_t row = from[i][0];
    if (row < 0 || row >= rows)
      Fail(Code::kInvalidArgument, "the row {} is outside [0, {})", row, rows);
    ++next[row];
  }
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    empty[row] = next[row] == 0;
    total += std::max<int64_t>(1, std::exchange(next[row], total));
  }
  // Every row gets the default first, which spares a branch that cannot be predicted.
  auto* indices = (x.out(0) = Tensor::Zeros(DType::kInt64, {total, from.rank})).data<int64_t>();
  for (int64_t row = 0; row < rows; ++row) indices[next[row] * from.rank] = row;
  FillWith(x.in(3), x.Allocate(1, {total}));
  auto* places = x.Allocate(3, {from.count}).data<int64_t>();
  for (int64_t i = 0; i < from.count; ++i) places[i] = next[from[i][0]]++;
  if (from.count == 0) return;
  for (const int i : {0, 1})
    ScatterRows(Combine::kReplace, x.in(i), {places, places + from.count}, i == 0 ? from.rank : 1,
                x.out(i));
}

Values FillEmptyRowsGradient(Builder& b, const Call& c, const Values& gradients) {
  Value* given = b("Gather", {gradients[1], c.outputs[3]});
  Value* filled = b("TensorScatterUpdate",
                    {gradients[1], b.Reshape(c.outputs[3], {-1, 1}), b("ZerosLike", {given})});
  return {nullptr, given, nullptr, b("Sum", {filled, b.Int32(0)})};
}

constexpr Op kOps[] = {
    {.signature = "SparseReshape(input_indices: int64, input_shape: int64, new_shape: int64) -> "
                  "(output_indices: int64, output_shape: int64)",
     .summary = "The positions of a sparse tensor's values in another dense shape.",
     .shape = ReshapeShape,
     .run = RunReshape,
     .traits = kAnyRank},
    {.signature = "SparseReorder(input_indices: int64, input_values: T, input_shape: int64) -> "
                  "(output_indices: int64, output_values: T)",
     .summary = "A sparse tensor's entries in row-major order.",
     .shape = [](Call& c) { SetSparseOutputs(c, SparseShape(c)[0], SparseShape(c)[1]); },
     .run = [](Context& x) { KeepEntries(x, x.in(0), x.in(1), SortedOrder(Positions(x.in(0)))); },
     .gradient = KeptValuesGradient,
     .traits = kAnyRank},
    {.signature =
         "SparseConcat(indices: N*int64, values: N*T, shapes: N*int64) -> (output_indices: int64, "
         "output_values: T, output_shape: int64) {concat_dim: int, N: int >= 2}",
     .summary = "Joins sparse tensors along an axis.",
     .shape = ConcatShape,
     .run = RunConcat,
     .gradient = NoGradient,
     .traits = kAnyRank},
    {.signature = "SparseSlice(indices: int64, values: T, shape: int64, start: int64, size: int64) "
                  "-> (output_indices: int64, output_values: T, output_shape: int64)",
     .summary = "The entries of a sparse tensor within a box, counted from its corner.",
     .shape = SliceShape,
     .run = RunSlice,
     .gradient = KeptValuesGradient,
     .traits = kAllocates | kAnyRank},
    {.signature = "SparseFillEmptyRows(indices: int64, values: T, dense_shape: int64, "
                  "default_value: T) -> (output_indices: int64, output_values: T, "
                  "empty_row_indicator: bool, reverse_index_map: int64)",
     .summary = "Gives each empty row of a sparse tensor one default value.",
     .shape = FillEmptyRowsShape,
     .run = RunFillEmptyRows,
     .gradient = FillEmptyRowsGradient,
     .traits = kAllocates | kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
