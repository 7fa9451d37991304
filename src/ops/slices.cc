// Ops that take part of a tensor.
#include <bit>
#include <numeric>

#include "kernels/strided_copy.h"
#include "ops/family.h"

namespace runnel {
namespace {

// What a strided slice takes from one axis of its input.
struct Range {
  int64_t start, length, step;
};

Range Resolve(int64_t dim, std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step) {
  if (dim < 0) return {0, kUnknownDim, step};
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = step > 0 ? dim : dim - 1;
  const auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + dim : index, low, high);
  };
  const int64_t first = begin ? place(*begin) : step > 0 ? low : high;
  const int64_t span = (end ? place(*end) : step > 0 ? high : low) - first;
  const bool empty = span == 0 || (span < 0) != (step < 0);
  return {first, empty ? 0 : 1 + (span - (step > 0 ? 1 : -1)) / step, step};
}

// The output's shape; and, if the bounds are known, the range of each input axis.
Shape AnalyzeStridedSlice(const Call& c, const Shape& in, std::vector<Range>& ranges) {
  const int64_t count = Unify(Unify(c.ShapeOfRank(1, 1), c.shape(2)), c.shape(3))[0];
  const auto begin = c.ValueAsInts(1);
  const auto end = c.ValueAsInts(2);
  const auto strides = c.ValueAsInts(3);
  if (count < 0) return Shape::Unknown();
  Require(count < 32, "a slice may have at most 31 indices, not {}", count);
  const auto mask = [&](std::string_view name) {
    return static_cast<uint32_t>(c.Int(name)) & ((1U << count) - 1);
  };
  const uint32_t ellipsis = mask("ellipsis_mask");
  const uint32_t new_axis = mask("new_axis_mask") & ~ellipsis;
  const uint32_t shrink = mask("shrink_axis_mask");
  const uint32_t no_begin = mask("begin_mask");
  const uint32_t no_end = mask("end_mask");
  Require(std::popcount(ellipsis) <= 1, "a slice may have only one ellipsis");
  const int64_t indexed = count - std::popcount(ellipsis | new_axis);
  Require(indexed <= in.rank(), "cannot apply {} indices to the shape {}", indexed, in);

  Shape out;
  const auto take_rest = [&](int64_t axes) {
    for (; axes > 0; --axes)
      out.Append(ranges.emplace_back(Range{0, in[std::ssize(ranges)], 1}).length);
  };
  for (int i = 0; i < count; ++i) {
    const auto has = [&](uint32_t bits) { return (bits >> i & 1) != 0; };
    if (has(ellipsis)) {
      take_rest(in.rank() - indexed);
      continue;
    }
    if (has(new_axis)) {
      out.Append(1);
      continue;
    }
    const int64_t dim = in[std::ssize(ranges)];
    const int64_t step = strides ? (*strides)[i] : 1;
    Require(step != 0 && (step > 0 || !has(shrink)),
            "index {} of the slice cannot have the stride {}", i, step);
    if (has(shrink)) {
      const int64_t index = begin ? (*begin)[i] : 0;
      Require(!begin || dim < 0 || (index >= -dim && index < dim),
              "the index {} is outside axis {} of the shape {}", index, ranges.size(), in);
      ranges.push_back({index < 0 ? index + dim : index, 1, 1});
      continue;
    }
    const bool known = strides && (begin || has(no_begin)) && (end || has(no_end));
    const auto bound = [&](const std::optional<Ints>& values, uint32_t absent) {
      return !values || has(absent) ? std::nullopt : std::optional((*values)[i]);
    };
    ranges.push_back(
        Resolve(known ? dim : kUnknownDim, bound(begin, no_begin), bound(end, no_end), step));
    out.Append(ranges.back().length);
  }
  take_rest(in.rank() - std::ssize(ranges));
  return out;
}

Shape SlicedShape(const Call& c, const Shape& in) {
  std::vector<Range> ranges;
  return AnalyzeStridedSlice(c, in, ranges);
}

StridedView StridedSliceView(const Call& c, const Shape& in) {
  std::vector<Range> ranges;
  AnalyzeStridedSlice(c, in, ranges);
  StridedView view = StridedView::Dense(in);
  for (int axis = 0; axis < view.rank(); ++axis)
    view.Narrow(axis, ranges[axis].start, ranges[axis].length, ranges[axis].step);
  return view;
}

void SliceGradientShape(Call& c) {
  c.out() = c.ValueAsShape(0);
  if (c.out().has_rank()) Unify(SlicedShape(c, c.out()), c.shape(4));
}

Kernel PrepareSliceGradient(const Call& c) {
  if (!IsPlain(c.out_dtype())) FailUnsupported(c.out_dtype());
  const StridedView slice = StridedSliceView(c, c.out());
  return [copy = StridedCopy(c.out_dtype(), StridedView::Dense(slice.dims), slice)](Context& x) {
    std::fill_n(x.out<char>(), x.out().bytes(), 0);
    copy.Run(x.in<void>(4), x.out<void>());
  };
}

void SliceShape(Call& c) {
  const Shape& in = c.shape(0);
  Unify(Unify(c.shape(1), c.shape(2)), {in.rank()});
  const auto begin = c.ValueAsInts(1);
  const auto size = c.ValueAsInts(2);
  c.out() = Shape::OfRank(in.rank());
  for (int axis = 0; size && axis < in.rank(); ++axis) {
    int64_t length = (*size)[axis];
    if (begin && in[axis] >= 0) {
      const int64_t start = (*begin)[axis];
      if (length == -1) length = in[axis] - start;
      if (start < 0 || start > in[axis] || length < 0 || length > in[axis] - start) {
        Fail(Code::kInvalidArgument, "a slice at {} of size {} is outside the shape {}",
             ListToString(*begin), ListToString(*size), in);
      }
    }
    c.out()[axis] = std::max(length, kUnknownDim);
  }
}

StridedView SliceView(const Call& c) {
  const Ints begin = c.value(1)->ToInts();
  StridedView view = StridedView::Dense(c.shape(0));
  for (int axis = 0; axis < view.rank(); ++axis) view.Narrow(axis, begin[axis], c.out()[axis]);
  return view;
}

// The range along `axis` of one part of a split. A third input gives the parts' sizes.
Range PartRange(const Call& c, int axis) {
  const int64_t dim = c.shape(0)[axis];
  const int64_t index = c.Int("index");
  const int64_t count = c.Int("count");
  if (c.arity() == 2) {
    if (c.Bool("squeeze"))
      Require(dim < 0 || dim == count, "cannot unpack axis {} of the shape {} into {}", axis,
              c.shape(0), count);
    if (dim < 0) return {0, kUnknownDim, 1};
    Require(dim % count == 0, "cannot split axis {} of the shape {} into {} equal parts", axis,
            c.shape(0), count);
    return {index * (dim / count), dim / count, 1};
  }
  std::optional<Ints> sizes = c.ValueAsInts(2);
  if (!sizes || dim < 0) return {0, kUnknownDim, 1};
  int64_t rest = dim;
  for (const int64_t size : *sizes)
    rest = size < -1 || rest < 0 ? -1 : rest - std::max<int64_t>(size, 0);
  if (std::ssize(*sizes) != count || rest < 0 || std::ranges::count(*sizes, -1) > 1 ||
      (rest > 0 && std::ranges::count(*sizes, -1) == 0)) {
    Fail(Code::kInvalidArgument, "cannot split axis {} of the shape {} into {} parts of sizes {}",
         axis, c.shape(0), count, ListToString(*sizes));
  }
  std::ranges::replace(*sizes, -1, rest);
  return {std::accumulate(sizes->begin(), sizes->begin() + index, int64_t{0}), (*sizes)[index], 1};
}

void PartShape(Call& c) {
  const std::optional<int64_t> given = c.ValueAsInt(1);
  if (!given) return;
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

constexpr Op kOps[] = {
    {.signature = "StridedSlice(input: T, begin: Index, end: Index, strides: Index) -> (output: T) "
                  "{Index: indices|int16, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: "
                  "int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0}",
     .summary = "Python's slicing, with each kind of index marked in a bit mask.",
     .shape = [](Call& c) { c.out() = SlicedShape(c, c.shape(0)); },
     .view = [](const Call& c) { return StridedSliceView(c, c.shape(0)); }},
    {.signature = "StridedSliceGrad(shape: Index, begin: Index, end: Index, strides: Index, dy: T) "
                  "-> (output: T) {Index: indices, begin_mask: int = 0, end_mask: int = 0, "
                  "ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0}",
     .summary = "The gradient of StridedSlice: zeros, with `dy` in the place of the slice.",
     .shape = SliceGradientShape,
     .prepare = PrepareSliceGradient},
    {.signature = "Slice(input: T, begin: Index, size: Index) -> (output: T) {Index: indices}",
     .summary = "A box within a tensor; a size of -1 reaches to the end.",
     .shape = SliceShape,
     .view = SliceView},
    {.signature =
         "Split(split_dim: int32, value: T) -> (output: num_split*T) {num_split: int >= 1}",
     .summary = "Cuts a tensor into equal parts along an axis.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Parts(b, c, {c.inputs[1], c.inputs[0]});
     }},
    {.signature = "SplitV(value: T, size_splits: Tlen, split_dim: int32) -> (output: num_split*T) "
                  "{num_split: int >= 1, Tlen: indices|int8 = int64}",
     .summary = "Cuts a tensor into parts of given sizes along an axis; one size may be -1.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Parts(b, c, {c.inputs[0], c.inputs[2], c.inputs[1]});
     }},
    {.signature = "Unpack(value: T) -> (output: num*T) {num: int >= 0, axis: int = 0}",
     .summary = "One tensor for each index of an axis.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return Parts(b, c, {c.inputs[0], b.Vector({c.Int("axis")})}, true);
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
