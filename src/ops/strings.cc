// Measuring, cutting and joining strings, which are bytes.
#include "ops/strings.h"

#include <fmt/format.h>

#include "core/utf8.h"
#include "format/numbers.h"

namespace runnel {

std::string Quoted(std::string_view text) {
  constexpr size_t kMostBytes = 80;
  return fmt::format("{:?}{}", text.substr(0, kMostBytes), text.size() > kMostBytes ? "..." : "");
}

namespace {

bool CountsCharacters(const Call& c) { return c.String("unit") == "UTF8_CHAR"; }

int64_t CountCharacters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, IsContinuationByte);
}

// The bytes that the first `count` characters take.
size_t CharacterBytes(std::string_view text, int64_t count) {
  size_t at = 0;
  for (; count > 0 && at < text.size(); --count) {
    do ++at;
    while (at < text.size() && IsContinuationByte(text[at]));
  }
  return at;
}

void RunLength(Context& x) {
  const bool characters = CountsCharacters(x.call());
  MapStrings<int32_t>(x, characters ? 10 : 1, [&](std::string_view text) {
    return static_cast<int32_t>(characters ? CountCharacters(text) : std::ssize(text));
  });
}

// Which element of `tensor` broadcasting puts at element `i` of `out`.
int64_t BroadcastSource(const Tensor& tensor, const Tensor& out, int64_t i) {
  if (tensor.count() == out.count()) return i;
  int64_t source = 0;
  for (int64_t back = 1, stride = 1; stride < tensor.count(); ++back) {
    const int64_t dim = tensor.shape()[tensor.rank() - back], wide = out.shape()[out.rank() - back];
    source += i % wide % dim * stride;
    stride *= dim;
    i /= wide;
  }
  return source;
}

void RunSubstr(Context& x) {
  const bool characters = CountsCharacters(x.call());
  const Ints starts = x.in(1).ToInts(), lengths = x.in(2).ToInts();
  MakeEach(x, 15.0 * x.out().count(), [&](int64_t i, std::string& /*buffer*/) {
    std::string_view text = x.in<TString>(0)[BroadcastSource(x.in(0), x.out(), i)].view();
    const int64_t k = BroadcastSource(x.in(1), x.out(), i);
    const int64_t size = characters ? CountCharacters(text) : std::ssize(text);
    if (starts[k] < -size || starts[k] > size)
      Fail(Code::kInvalidArgument, "the position {} is outside {}", starts[k], Quoted(text));
    const int64_t start = starts[k] < 0 ? starts[k] + size : starts[k];
    // A negative length takes all the bytes, but none of the characters.
    if (!characters) return text.substr(start, lengths[k]);
    text.remove_prefix(CharacterBytes(text, start));
    return text.substr(0, CharacterBytes(text, lengths[k]));
  });
}

void JoinShape(Call& c) {
  Shape joined = Shape::Unknown();
  for (const Value* input : c.inputs) {
    if (input->shape.rank() > 0) joined = Unify(joined, input->shape);
  }
  const auto scalar = [](const Value* input) { return input->shape.rank() == 0; };
  c.out() = std::ranges::all_of(c.inputs, scalar) ? Shape() : joined;
}

void RunJoin(Context& x) {
  const std::string& separator = x.call().String("separator");
  const int parts = x.call().arity();
  MakeEach(x, 20.0 * parts * x.out().count(), [&](int64_t i, std::string& joined) {
    for (int k = 0; k < parts; ++k) {
      if (k > 0) joined += separator;
      joined += x.in<TString>(k)[x.in(k).rank() == 0 ? 0 : i].view();
    }
    return std::string_view(joined);
  });
}

// In the order given.
Ints JoinedAxes(const Tensor& given, int rank) {
  Ints axes;
  for (const int64_t any : given.ToInts()) {
    if (any < -rank || any >= rank)
      Fail(Code::kOutOfRange, "axis {} is outside [{}, {})", any, -rank, rank);
    const int axis = NormalizeAxis(any, rank);
    Require(std::ranges::count(axes, axis) == 0, "the axis {} is given twice", axis);
    axes.push_back(axis);
  }
  return axes;
}

void ReduceJoinShape(Call& c) {
  const bool keep = c.Bool("keep_dims");
  const Tensor* given = c.value(1);
  if (!given) {
    if (keep) c.out() = Shape::OfRank(c.shape(0).rank());
    return;
  }
  const Ints axes = JoinedAxes(*given, c.shape(0).rank());
  c.out() = Shape();
  for (int axis = 0; axis < c.shape(0).rank(); ++axis) {
    const bool joined = std::ranges::count(axes, axis) > 0;
    if (keep || !joined) c.out().Append(joined ? 1 : c.shape(0)[axis]);
  }
}

// The offsets of the elements along `axes`, of which the first varies fastest.
Ints OffsetsAlong(const Shape& shape, const Ints& axes) {
  Ints offsets = {0};
  for (const int64_t axis : axes) {
    const int64_t stride = SplitAround(shape, static_cast<int>(axis)).inner,
                  known = std::ssize(offsets);
    offsets.resize(known * shape[axis]);
    for (int64_t i = known; i < std::ssize(offsets); ++i) offsets[i] = offsets[i - known] + stride;
  }
  return offsets;
}

void RunReduceJoin(Context& x) {
  const Tensor& in = x.in(0);
  if (in.count() == 0) {
    std::ranges::fill(x.out().flat<TString>(), TString());
    return;
  }
  const std::string& separator = x.call().String("separator");
  const Ints axes = JoinedAxes(x.in(1), in.rank());
  Ints kept;
  for (int axis = in.rank() - 1; axis >= 0; --axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(axis);
  }
  const Ints firsts = OffsetsAlong(in.shape(), kept), parts = OffsetsAlong(in.shape(), axes);
  MakeEach(x, StringNanoseconds(in, 10), [&](int64_t i, std::string& joined) {
    for (const int64_t part : parts) {
      if (part > 0) joined += separator;
      joined += in.data<TString>()[firsts[i] + part].view();
    }
    return std::string_view(joined);
  });
}

void SegmentJoinShape(Call& c) {
  c.ShapeOfRank(2, 0);
  const int leading = c.shape(1).rank();
  Unify(c.ShapeOfLeastRank(0, leading).Slice(0, leading), c.shape(1));
  c.out() = Unify(c.ValueAsShape(2), Shape::OfRank(1)).Append(c.shape(0).Slice(leading).sizes());
}

void RunSegmentJoin(Context& x) {
  const int64_t segments = x.out().dim(0), width = x.out().count() / segments;
  std::vector<Ints> members(segments);
  for (int64_t row = 0; const int64_t id : x.in(1).ToInts()) {
    Require(id >= 0 && id < segments, "the segment {} is not in [0, {})", id, segments);
    members[id].push_back(row++);
  }
  const std::string& separator = x.call().String("separator");
  MakeEach(x, StringNanoseconds(x.in(0), 10), [&](int64_t i, std::string& joined) {
    for (const int64_t row : members[i / width]) {
      if (row != members[i / width][0]) joined += separator;
      joined += x.in<TString>(0)[row * width + i % width].view();
    }
    return std::string_view(joined);
  });
}

constexpr Op kOps[] = {
    {.signature = "UnsortedSegmentJoin(inputs: string, segment_ids: Tindices, num_segments: "
                  "Tnumsegments) -> (output: string) {separator: string = '', Tindices: indices, "
                  "Tnumsegments: indices = int32}",
     .summary = "Joins the strings of the rows that have the same segment number.",
     .shape = SegmentJoinShape,
     .run = RunSegmentJoin},
    {.signature =
         "StringLength(input: string) -> (output: int32) {unit: 'BYTE'|'UTF8_CHAR' = 'BYTE'}",
     .summary = "The number of bytes or characters in each string.",
     .shape = SameShape,
     .run = RunLength},
    {.signature = "StringStrip(input: string) -> (output: string)",
     .summary = "Each string without the white space at its ends.",
     .shape = SameShape,
     .run = [](Context& x) { MapStrings(x, 15, StripSpaces); }},
    {.signature = "Substr(input: string, pos: T, len: T) -> (output: string) {T: indices, unit: "
                  "'BYTE'|'UTF8_CHAR' = 'BYTE'}",
     .summary = "Up to `len` bytes or characters of each string, from `pos` on.",
     .shape = [](Call& c) { c.out() = Broadcast(c.shape(0), Unify(c.shape(1), c.shape(2))); },
     .run = RunSubstr},
    {.signature =
         "StringJoin(inputs: N*string) -> (output: string) {N: int >= 0, separator: string = ''}",
     .summary = "Joins the strings at each position of its inputs; a scalar joins in everywhere.",
     .shape = JoinShape,
     .run = RunJoin,
     .traits = kAnyRank},
    {.signature = "ReduceJoin(inputs: string, reduction_indices: int32) -> (output: string) "
                  "{keep_dims: bool = false, separator: string = ''}",
     .summary = "Joins strings along some axes, in the order in which those are given.",
     .shape = ReduceJoinShape,
     .run = RunReduceJoin},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
