// Ops that take a box from a tensor, or cut it into parts.
#include <numeric>

#include "graph/known_dims.h"
#include "ops/dimensions.h"
#include "ops/family.h"

namespace runnel {
namespace {

void SliceShape(Call& c) {
  const int64_t count = Unify(c.ShapeOfRank(1, 1), c.shape(2))[0];
  const Shape in = Unify(c.shape(0), Shape::OfRank(count));
  const auto begin = c.ValueAsInts(1);
  const auto size = c.ValueAsInts(2);
  c.out() = Unify(KnownDims(c.inputs[2]), Shape::OfRank(in.rank()));
  for (int axis = 0; begin && size && axis < in.rank(); ++axis) {
    if (in[axis] < 0) continue;
    const int64_t start = (*begin)[axis];
    const int64_t length = c.out()[axis] = (*size)[axis] == -1 ? in[axis] - start : (*size)[axis];
    if (start < 0 || start > in[axis] || length < 0 || length > in[axis] - start) {
      Fail(Code::kInvalidArgument, "a slice at {} of size {} is outside the shape {}",
           ListToString(*begin), ListToString(*size), in);
    }
  }
}

Values SliceGradient(Builder& b, const Call& c, const Values& dy) {
  Value* before = AsInt64(b, c.inputs[1]);
  Value* after = b("Sub", {DimsOf(b, c.inputs[0]), b("AddV2", {before, DimsOf(b, c.outputs[0])})});
  return {b("Pad", {dy[0], b("Pack", {before, after}, {{"axis", 1}})}), nullptr, nullptr};
}

StridedView SliceView(const Call& c) {
  const Ints begin = c.value(1)->ToInts();
  StridedView view = StridedView::Dense(c.shape(0));
  for (int axis = 0; axis < view.rank(); ++axis) view.Narrow(axis, begin[axis], c.out()[axis]);
  return view;
}

struct Range {
  int64_t start, length;
};

// The range along `axis` of one part of a split. A third input gives the parts' sizes.
Range PartRange(const Call& c, int axis) {
  const int64_t dim = c.shape(0)[axis];
  const int64_t index = c.Int("index");
  const int64_t count = c.Int("count");
  if (c.arity() == 2) {
    if (c.Bool("squeeze"))
      Require(dim < 0 || dim == count, "cannot unpack axis {} of the shape {} into {}", axis,
              c.shape(0), count);
    if (dim < 0) return {0, kUnknownDim};
    Require(dim % count == 0, "cannot split axis {} of the shape {} into {} equal parts", axis,
            c.shape(0), count);
    return {index * (dim / count), dim / count};
  }
  std::optional<Ints> sizes = c.ValueAsInts(2);
  if (!sizes) return {0, kUnknownDim};
  if (dim < 0)
    return {0, index < std::ssize(*sizes) ? std::max((*sizes)[index], kUnknownDim) : kUnknownDim};
  int64_t rest = dim;
  for (const int64_t size : *sizes)
    rest = size < -1 || rest < 0 ? -1 : rest - std::max<int64_t>(size, 0);
  if (std::ssize(*sizes) != count || rest < 0 || std::ranges::count(*sizes, -1) > 1 ||
      (rest > 0 && std::ranges::count(*sizes, -1) == 0)) {
    Fail(Code::kInvalidArgument, "cannot split axis {} of the shape {} into {} parts of sizes {}",
         axis, c.shape(0), count, ListToString(*sizes));
  }
  std::ranges::replace(*sizes, -1, rest);
  return {std::accumulate(sizes->begin(), sizes->begin() + index, int64_t{0}), (*sizes)[index]};
}

void PartShape(Call& c) {
  const std::optional<int64_t> given = c.ValueAsInt(1);
  if (!given) {
    c.out() = Shape::OfRank(c.shape(0).rank());
    return;
  }
  const int axis = NormalizeAxis(*given, c.shape(0).rank());
  c.out() = c.shape(0);
  c.out()[axis] = PartRange(c, axis).length;
  if (c.Bool("squeeze")) c.out() = c.out().Removing(axis);
}

StridedView PartView(const Call& c) {
  const int axis = NormalizeAxis(c.value(1)->ToInt(), c.shape(0).rank());
  const Range range = PartRange(c, axis);
  StridedView view = StridedView::Dense(c.shape(0));
  view.Narrow(axis, range.start, range.length);
  return view;
}

Values Parts(Builder& b, const Call& c, const Values& inputs, bool squeeze = false) {
  const int64_t count = std::ssize(c.outputs);
  Values parts;
  for (int64_t i = 0; i < count; ++i)
    parts.push_back(b("_Part", inputs, {{"index", i}, {"count", count}, {"squeeze", squeeze}}));
  return parts;
}

Value* Joined(Builder& b, Values parts, Value* axis) {
  if (parts.size() == 1) return parts[0];
  parts.push_back(axis);
  return b("ConcatV2", std::move(parts));
}

constexpr Op kOps[] = {
    {.signature = "Slice(input: T, begin: Index, size: Index) -> (output: T) {Index: indices}",
     .summary = "The part of a tensor that starts at `begin` and has the shape `size`; a size of "
                "-1 reaches to the end.",
     .shape = SliceShape,
     .view = SliceView,
     .gradient = SliceGradient,
     .traits = kAnyRank},
    {.signature =
         "Split(split_dim: int32, value: T) -> (output: num_split*T) {num_split: int >= 1}",
     .summary = "Cuts a tensor into equal parts along an axis.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Parts(b, c, {c.inputs[1], c.inputs[0]});
     },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {nullptr, Joined(b, dy, c.inputs[0])};
     }},
    {.signature = "SplitV(value: T, size_splits: Tlen, split_dim: int32) -> (output: num_split*T) "
                  "{num_split: int >= 1, Tlen: indices|int8 = int64}",
     .summary = "Cuts a tensor into parts of given sizes along an axis; one size may be -1.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Parts(b, c, {c.inputs[0], c.inputs[2], c.inputs[1]});
     },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {Joined(b, dy, c.inputs[2]), nullptr, nullptr};
     }},
    {.signature = "Unpack(value: T) -> (output: num*T) {num: int >= 0, axis: int = 0}",
     .summary = "Unstacks a tensor: one output for each index of an axis. The inverse of Pack.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Parts(b, c, {c.inputs[0], b.Vector({c.Int("axis")})}, true);
     },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("Pack", dy, {{"axis", c.Int("axis")}})};
     }},
    {.signature = "_Part(value: T, axis_and_sizes: Tin) -> (output: T) {Tin: list(type), index: "
                  "int, count: int, squeeze: bool}",
     .summary = "One output of a Split, SplitV or Unpack.",
     .shape = PartShape,
     .view = PartView},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
