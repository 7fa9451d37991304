// Ops that pick elements by their place in sorted order. NaN counts as the largest value.
#include <bit>
#include <cmath>

#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/gather.h"
#include "ops/indices.h"

namespace runnel {
namespace {

// A value and its position as one integer, which is less for a larger value and then for an earlier
// position. No two of a row are equal.
template <class T>
using Entry = std::conditional_t<sizeof(T) == 8, __uint128_t, uint64_t>;

template <class T>
Entry<T> EntryOf(T value, int64_t position) {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  Bits rising = 0;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Bits>(value + T{0});  // Makes -0 into 0.
    rising = std::isnan(value) ? ~Bits{0} : bits ^ (bits & kSign ? ~Bits{0} : kSign);
  } else {
    rising = static_cast<Bits>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
  return Entry<T>{static_cast<Bits>(~rising)} << 32 | position;
}

uint32_t PositionOf(auto entry) { return static_cast<uint32_t>(entry); }

// Moves to [from, to) what sorting [first, last) would put there, with all that is less before it.
// This is quicksort without a branch on the data, which std::sort mispredicts half the time.
template <class E>
void Arrange(E* first, E* last, const E* from, const E* to, int depth = 64) {
  for (; last - first > 8 && depth > 0; --depth) {
    const int64_t quarter = (last - first) / 4;
    const auto [low, high] = std::minmax(first[quarter], first[3 * quarter]);
    const E pivot = std::clamp(first[2 * quarter], low, high);
    E* split = first;
    for (E* next = first; next < last; ++next) {
      const E entry = std::exchange(*next, *split);
      *split = entry;
      split += entry < pivot;
    }
    if (from < split) Arrange(first, split, from, to, depth - 1);
    if (to <= split) return;
    first = split;
  }
  std::sort(first, last);
}

// Returns an array whose entries `from` to `k` are those of the sorted row. Once it has k
// candidates, it passes over whole blocks that cannot better the worst of them.
template <class T>
const Entry<T>* Largest(const T* row, int64_t length, int64_t from, int64_t k) {
  constexpr int64_t kBlock = 32;
  const int64_t room = std::min(length, 2 * k + kBlock);
  auto* entries = Scratch::OfThread().Get<Entry<T>>(room + kBlock);
  int64_t count = 0;
  for (; count < room; ++count) entries[count] = EntryOf(row[count], count);
  T bar = 0;
  for (int64_t start = room; start < length; start += kBlock) {
    if (count >= room) {
      Arrange(entries, entries + count, entries + k - 1, entries + k);
      bar = row[PositionOf(entries[(count = k) - 1])];
    }
    const int64_t end = std::min(length, start + kBlock);
    int better = 0;
    for (int64_t i = start; i < end; ++i) better += !(row[i] <= bar);
    for (int64_t i = start; better > 0; ++i) {
      if (row[i] <= bar) continue;
      entries[count++] = EntryOf(row[i], i);
      --better;
    }
  }
  Arrange(entries, entries + count, entries + from, entries + k);
  return entries;
}

// Writes the places from `from` to `k` of each row in falling order; and their positions, if the
// call has an output for them.
void RunPlaces(const Context& x, int64_t from, int64_t k) {
  const int64_t length = x.in(0).shape().back();
  Require(length <= UINT32_MAX, "cannot rank more than {} elements", UINT32_MAX);
  std::optional<IndexWriter> positions;
  if (x.call().outputs.size() > 1) positions.emplace(x.out(1), length - 1);
  Dispatch(Reals{}, x.in(0).dtype(), [&]<class T> {
    const int64_t rows = x.in(0).count() / length;
    const auto nanoseconds = static_cast<double>(rows * (length + 20 * k));
    ParallelFor(rows, nanoseconds, [&](int64_t begin, int64_t end) {
      for (int64_t r = begin, next = begin * (k - from); r < end; ++r) {
        const T* row = x.in<T>(0) + r * length;
        const Entry<T>* entries = Largest(row, length, from, k);
        for (int64_t i = from; i < k; ++i, ++next) {
          x.out<T>()[next] = row[PositionOf(entries[i])];
          if (positions) positions->Set(next, PositionOf(entries[i]));
        }
      }
    });
  });
}

void TopKShape(Call& c) {
  c.ShapeOfRank(1, 0);
  Shape shape = c.ShapeOfLeastRank(0, 1);
  const std::optional<int64_t> k = c.ValueAsInt(1);
  Require(!k || (*k >= 0 && (shape.back() < 0 || *k <= shape.back())),
          "cannot take {} elements from each row of the shape {}", k.value_or(0), shape);
  shape[shape.rank() - 1] = k.value_or(kUnknownDim);
  c.out(0) = c.out(1) = shape;
}

void NthElementShape(Call& c) {
  c.ShapeOfRank(1, 0);
  const Shape& in = c.ShapeOfLeastRank(0, 1);
  const std::optional<int64_t> n = c.ValueAsInt(1);
  Require(!n || (*n >= 0 && (in.back() < 0 || *n < in.back())),
          "the rows of the shape {} have no element {}", in, n.value_or(0));
  c.out() = in.Removing(in.rank() - 1);
}

void RunNthElement(Context& x) {
  const int64_t n = x.in(1).ToInt();
  const int64_t place = x.call().Bool("reverse") ? n : x.in(0).shape().back() - 1 - n;
  RunPlaces(x, place, place + 1);
}

// All the elements that equal the result share its gradient.
Values NthElementGradient(Builder& b, const Call& c, const Values& dy) {
  const auto widened = [&](Value* x) { return b("ExpandDims", {x, b.Int32(-1)}); };
  Value* ties = b.Cast(b("Equal", {c.inputs[0], widened(c.outputs[0])}), c.dtype(0));
  return {b("Mul", {ties, widened(b("RealDiv", {dy[0], b("Sum", {ties, b.Int32(-1)})}))}), nullptr};
}

void InTopKShape(Call& c) {
  c.ShapeOfRank(2, 0);
  c.out() = Unify(c.ShapeOfRank(1, 1), {c.ShapeOfRank(0, 2)[0]});
}

bool IsInTopK(std::span<const float> row, int64_t target, int64_t k) {
  if (target < 0 || target >= std::ssize(row)) return false;
  constexpr size_t kBlock = 64;
  const float score = row[target];
  for (size_t start = 0; start < row.size(); start += kBlock) {
    int better = 0;
    int not_finite = 0;
    for (const float other : row.subspan(start, std::min(kBlock, row.size() - start))) {
      better += other > score;
      not_finite += !std::isfinite(other);
    }
    if (k <= better || not_finite > 0) return false;
    k -= better;
  }
  return true;
}

void RunInTopK(Context& x) {
  const Ints targets = x.in(1).ToInts();
  const int64_t k = x.in(2).ToInt();
  const int64_t classes = x.in(0).dim(1);
  ParallelFor(x.out().count(), MemoryNanoseconds(x.in(0).bytes()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      x.out<bool>()[i] =
          IsInTopK(x.in(0).flat<float>().subspan(i * classes, classes), targets[i], k);
  });
}

constexpr Op kOps[] = {
    {.signature = "TopKV2(input: T, k: Tk) -> (values: T, indices: index_type) {sorted: bool = "
                  "true, T: reals, Tk: indices|int16 = int32, index_type: indices|int16 = int32}",
     .summary = "The k largest elements of each row, sorted in falling order, and their positions.",
     .shape = TopKShape,
     .run = [](Context& x) { RunPlaces(x, 0, x.out().shape().back()); },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {UndoGather(b, dy[0], c.inputs[0], c.outputs[1], b.Int32(-1), -1), nullptr};
     },
     .traits = kWidensHalves},
    {.signature = "TopK(input: T) -> (values: T, indices: int32) {k: int >= 0, sorted: bool = "
                  "true, T: reals}",
     .summary = "TopKV2 with k as an attribute.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b.Emit("TopKV2", {c.inputs[0], Int64(b, c.Int("k"))});
     }},
    {.signature = "NthElement(input: T, n: int32) -> (values: T) {reverse: bool = false, T: reals}",
     .summary = "The element that sorting each row would put at position n.",
     .shape = NthElementShape,
     .run = RunNthElement,
     .gradient = NthElementGradient,
     .traits = kWidensHalves},
    {.signature = "InTopKV2(predictions: float32, targets: T, k: T) -> (precision: bool) {T: "
                  "indices = int32}",
     .summary = "Whether a row is finite, and fewer than k of its scores exceed its target's.",
     .shape = InTopKShape,
     .run = RunInTopK,
     .traits = kAnyRank},
    {.signature = "InTopK(predictions: float32, targets: T) -> (precision: bool) {k: int, T: "
                  "indices = int32}",
     .summary = "InTopKV2 with k as an attribute.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("InTopKV2", {c.inputs[0], AsInt64(b, c.inputs[1]), Int64(b, c.Int("k"))});
     }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
