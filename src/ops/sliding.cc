#include "ops/sliding.h"

#include <algorithm>
#include <numeric>

namespace runnel {
namespace {

bool Declares(const Call& c, std::string_view attr) {
  return std::ranges::count(c.op->def.attr, attr, &OpDef::Attr::name) > 0;
}

// Drops the batch and channel entries, `width` each, which must be `neutral`.
Ints SpatialPart(const Call& c, std::string_view name, int64_t rank, int64_t width,
                 int64_t neutral) {
  const Ints& all = c.IntList(name);
  Require(std::ssize(all) == (rank + 2) * width, "expected {} entries in '{}', got {}",
          (rank + 2) * width, name, all.size());
  const int64_t first = (IsChannelsFirst(c) ? 2 : 1) * width;
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    if (all[i] < neutral || all[i] > INT32_MAX)
      Fail(Code::kInvalidArgument, "'{}' cannot be {}", name, ListToString(all));
    if (all[i] != neutral && (i < first || i >= first + rank * width)) {
      Fail(Code::kUnimplemented, "'{}' must be {} for the batch and the channels, but is {}", name,
           neutral, ListToString(all));
    }
  }
  return {all.begin() + first, all.begin() + first + rank * width};
}

Value* RotateChannels(Builder& b, const Call& c, Value* x, int rank, int by) {
  if (!IsChannelsFirst(c)) return x;
  Ints order(rank + 2);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 1 + by, order.end());
  return b.Transpose(x, order);
}

}  // namespace

Ints SpatialAttr(const Call& c, std::string_view name, int rank) {
  return SpatialPart(c, name, rank, 1, 1);
}

Sliding Sliding::OfNode(const Call& c, int rank) {
  const std::string& padding = c.String("padding");
  const bool given = padding == "EXPLICIT" && Declares(c, "explicit_paddings");
  Require(given || padding == "SAME" || padding == "VALID",
          "'{}' is not a kind of padding for this op", padding);
  const std::string_view dilations = Declares(c, "rates") ? "rates" : "dilations";
  return {.strides = SpatialAttr(c, "strides", rank),
          .dilations = Declares(c, dilations) ? SpatialAttr(c, dilations, rank) : Ints(rank, 1),
          .same = padding == "SAME",
          .pads = given ? SpatialPart(c, "explicit_paddings", rank, 2, 0) : Ints(2L * rank, 0)};
}

Sliding Sliding::OfCore(const Call& c) {
  return {c.IntList("strides"), c.IntList("dilations"), c.Bool("same"), c.IntList("pads")};
}

Attrs Sliding::ToAttrs(Ints size) const {
  return {{"strides", strides},
          {"dilations", dilations},
          {"same", same},
          {"pads", pads},
          {"size", std::move(size)}};
}

Sliding Sliding::WithExplicitPads(const Shape& input, IntSpan size) const {
  Sliding spelled = *this;
  spelled.same = false;
  for (int axis = 0; same && axis < rank(); ++axis) {
    const WindowAxis a = Axis(axis, input[axis + 1], size[axis]);
    spelled.pads[2L * axis] = a.before;
    spelled.pads[2L * axis + 1] = std::max<int64_t>(0, a.Reach() - a.before - a.input);
  }
  return spelled;
}

WindowAxis Sliding::Axis(int axis, int64_t input, int64_t size) const {
  WindowAxis a = {input, kUnknownDim, size, strides[axis], dilations[axis], pads[2L * axis]};
  if (same && input >= 0) a.output = CeilDiv(input, a.stride);
  if (input < 0 || size < 0) return a;
  Require(size > 0, "the window is empty");
  const int64_t extent = MultiplyDims(size - 1, a.dilation) + 1;
  if (same) {
    a.before = std::max<int64_t>(0, a.Reach() - input) / 2;
  } else {
    a.output = (input + a.before + pads[2L * axis + 1] - extent + a.stride) / a.stride;
    Require(a.output >= 0, "a window of {} does not fit in an axis of {}", extent, input);
  }
  return a;
}

Shape Sliding::OutputPixels(const Shape& input, IntSpan size) const {
  Shape out = {input[0]};
  for (int axis = 0; axis < rank(); ++axis)
    out.Append(Axis(axis, input[axis + 1], size[axis]).output);
  return out;
}

Window Sliding::Over(const Shape& input, IntSpan size) const {
  Window window = {.batch = input[0], .channels = input.back()};
  WindowAxis* const axes[] = {&window.z, &window.y, &window.x};
  for (int axis = 0; axis < rank(); ++axis)
    *axes[3 - rank() + axis] = Axis(axis, input[axis + 1], size[axis]);
  return window;
}

bool IsChannelsFirst(const Call& c) {
  if (!Declares(c, "data_format")) return false;
  const std::string& format = c.String("data_format");
  const bool first = format == "NCHW" || format == "NCDHW";
  Require(first || format == "NHWC" || format == "NDHWC", "'{}' is not a data format", format);
  return first;
}

int SpatialRank(const Call& c) {
  return Declares(c, "data_format") && c.String("data_format").size() == 5 ? 3 : 2;
}

Shape ChannelsLast(const Call& c, const Shape& shape) {
  return IsChannelsFirst(c) ? shape.Removing(1).Append(shape[1]) : shape;
}

Shape InNodeFormat(const Call& c, const Shape& shape) {
  return IsChannelsFirst(c) ? shape.Removing(shape.rank() - 1).Inserting(1, shape.back()) : shape;
}

Value* ToChannelsLast(Builder& b, const Call& c, Value* x, int rank) {
  return RotateChannels(b, c, x, rank, 1);
}
Value* FromChannelsLast(Builder& b, const Call& c, Value* x, int rank) {
  return RotateChannels(b, c, x, rank, rank);
}

}  // namespace runnel
