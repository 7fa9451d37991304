// Ops that tell distinct values apart. NaN differs from everything, and -0 equals 0.
#include <bit>

#include "kernels/strided_copy.h"
#include "ops/family.h"
#include "ops/indices.h"

namespace runnel {
namespace {

// The highest bits are the well-mixed ones.
template <class T>
uint64_t HashOf(const T* row, int64_t width) {
  uint64_t hash = 0;
  for (int64_t i = 0; i < width; ++i) {
    if constexpr (std::is_same_v<T, TString>) {
      hash ^= std::hash<std::string_view>()(row[i].view());
    } else if constexpr (std::is_floating_point_v<T>) {
      hash ^= std::bit_cast<uint64_t>(row[i] + 0.0);
    } else {
      hash ^= row[i];
    }
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

template <class T>
Ints NumberRows(const T* rows, int64_t count, auto width, int64_t* numbers) {
  const auto equal = [&](int64_t a, int64_t b) {
    for (int64_t i = 0; i < width; ++i) {
      if (!(rows[a * width + i] == rows[b * width + i])) return false;
    }
    return true;
  };
  // An open-addressed table of the rows that were first of their kind, at most a quarter full.
  int bits = 6;
  Ints slots(1 << bits, -1);
  const auto slot_of = [&](int64_t row) -> int64_t& {
    uint64_t slot = HashOf(rows + row * width, width) >> (64 - bits);
    while (slots[slot] >= 0 && !equal(slots[slot], row)) slot = (slot + 1) & (slots.size() - 1);
    return slots[slot];
  };
  Ints firsts;
  for (int64_t row = 0; row < count; ++row) {
    int64_t& slot = slot_of(row);
    numbers[row] = slot < 0 ? std::ssize(firsts) : numbers[slot];
    if (slot >= 0) continue;
    firsts.push_back(row);
    if (equal(row, row)) slot = row;
    if (4 * firsts.size() <= slots.size()) continue;
    slots.assign(size_t{1} << (bits += 2), -1);
    for (const int64_t first : firsts) {
      if (equal(first, first)) slot_of(first) = first;
    }
  }
  return firsts;
}

// Distinct rows are numbered in order of appearance.
struct Numbering {
  Numbering(const Context& x, const Tensor& rows, int64_t count, int64_t width) {
    auto* to = x.scratch().Get<int64_t>(count);
    numbers = IntSpan(to, count);
    firsts = Dispatch(Reals::With<bool, TString>{}, rows.dtype(), [&]<class Given> {
      // Integers of one size share their code.
      using T =
          typename std::conditional_t<std::is_integral_v<Given> && !std::is_same_v<Given, bool>,
                                      std::make_unsigned<Given>, std::type_identity<Given>>::type;
      return width == 1 ? NumberRows(rows.data<T>(), count, std::integral_constant<int, 1>(), to)
                        : NumberRows(rows.data<T>(), count, width, to);
    });
  }

  IntSpan numbers;  // Of each row.
  Ints firsts;      // For each number, the first row that has it.
};

void WriteIndices(const Context& x, int output, IntSpan indices, int64_t most) {
  const IndexWriter writer(x.Allocate(output, {std::ssize(indices)}), most);
  for (int64_t i = 0; const int64_t index : indices) writer.Set(i++, index);
}

// `axes` is empty for a vector.
int AxisOf(const Call& c, const Ints& axes) {
  Require(axes.size() <= 1, "expected at most one axis, got {}", axes.size());
  if (axes.empty()) c.ShapeOfRank(0, 1);
  return axes.empty() ? 0 : NormalizeAxis(axes[0], c.shape(0).rank());
}

void UniqueShape(Call& c) {
  for (Value* output : c.outputs) output->shape = Shape::OfRank(1);
  if (c.arity() == 1) {
    c.out(1) = c.ShapeOfRank(0, 1);
    return;
  }
  c.ShapeOfRank(1, 1);
  c.out() = Shape::OfRank(c.shape(0).rank());
  const std::optional<Ints> axes = c.ValueAsInts(1);
  if (!axes || !c.out().has_rank()) return;
  c.out() = c.shape(0);
  c.out(1)[0] = std::exchange(c.out()[AxisOf(c, *axes)], kUnknownDim);
}

void RunUnique(Context& x) {
  const Tensor& in = x.in(0);
  const int axis = x.call().arity() == 1 ? 0 : AxisOf(x.call(), x.in(1).ToInts());
  const AxisSplit s = SplitAround(in.shape(), axis);
  const Tensor rows = s.outer > 1 ? Tensor(in.dtype(), in.shape()) : in;
  if (s.outer > 1) {
    StridedCopy(in.dtype(), StridedView::Dense({s.outer, s.length, s.inner}).Permuted({{1, 0, 2}}))
        .Run(in.data(), rows.data());
  }
  const Numbering found(x, rows, s.length, s.outer * s.inner);
  Shape shape = in.shape();
  shape[axis] = std::ssize(found.firsts);
  GatherRows(in, s, found.firsts, x.Allocate(0, shape));
  WriteIndices(x, 1, found.numbers, s.length);
  if (x.call().outputs.size() < 3) return;
  Ints counts(found.firsts.size());
  for (const int64_t number : found.numbers) ++counts[number];
  WriteIndices(x, 2, counts, s.length);
}

void RunListDiff(Context& x) {
  const int64_t count = x.in(0).count();
  const int64_t banned = x.in(1).count();
  const Tensor both(x.in(0).dtype(), {banned + count});
  CopyElements(x.in(1), 0, both, 0, banned);
  CopyElements(x.in(0), 0, both, banned, count);
  const Numbering found(x, both, both.count(), 1);
  Ints kept;
  for (int64_t i = 0; i < count; ++i) {
    if (found.firsts[found.numbers[banned + i]] >= banned) kept.push_back(i);
  }
  GatherRows(x.in(0), {1, count, 1}, kept, x.Allocate(0, {std::ssize(kept)}));
  WriteIndices(x, 1, kept, count);
}

constexpr uint32_t kTraits = kAllocates | kAnyRank | kWidensHalves;

constexpr Op kOps[] = {
    {.signature = "Unique(x: T) -> (y: T, idx: out_idx) {out_idx: indices = int32}",
     .summary = "The distinct values in order of appearance, and each element's place among them.",
     .shape = UniqueShape,
     .run = RunUnique,
     .traits = kTraits},
    {.signature = "UniqueV2(x: T, axis: Taxis) -> (y: T, idx: out_idx) {Taxis: indices = int64, "
                  "out_idx: indices = int32}",
     .summary = "Unique for the slices along an axis.",
     .shape = UniqueShape,
     .run = RunUnique,
     .traits = kTraits},
    {.signature = "UniqueWithCounts(x: T) -> (y: T, idx: out_idx, count: out_idx) {out_idx: "
                  "indices = int32}",
     .summary = "Unique, and how often each value occurs.",
     .shape = UniqueShape,
     .run = RunUnique,
     .traits = kTraits},
    {.signature = "ListDiff(x: T, y: T) -> (out: T, idx: out_idx) {out_idx: indices = int32}",
     .summary = "The elements of `x` that are not in `y`, and their positions.",
     .shape =
         [](Call& c) {
           c.ShapeOfRank(0, 1);
           c.ShapeOfRank(1, 1);
           c.out(0) = c.out(1) = Shape::OfRank(1);
         },
     .run = RunListDiff,
     .traits = kTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
