// What convolutions and pools share: their attributes, and their geometry.
#pragma once

#include "graph/builder.h"
#include "kernels/window.h"

namespace runnel {

// How a window slides, for each spatial axis. The compiler's own ops are always channels last, and
// hold these as the attributes "strides", "dilations", "padding" and "pads".
struct Sliding {
  // From the attributes of one of TensorFlow's ops, which has `rank` spatial axes.
  static Sliding OfNode(const Call& c, int rank);
  // From the attributes of one of the compiler's own.
  static Sliding OfCore(const Call& c);

  int rank() const { return static_cast<int>(strides.size()); }
  Attrs ToAttrs(Ints size = {}) const;

  // The same, with SAME padding spelled out for this input.
  Sliding WithExplicitPads(const Shape& input, IntSpan size) const;

  // One axis. An unknown input or size gives an unknown output.
  WindowAxis Axis(int axis, int64_t input, int64_t size) const;
  // The shape of the output, but for its channels.
  Shape OutputPixels(const Shape& input, IntSpan size) const;
  Window Over(const Shape& input, IntSpan size) const;

  Ints strides, dilations;
  bool same = false;
  Ints pads;  // Before and after each axis, unless `same`.
};

// The spatial part of an attribute that has an entry for every axis, where the others must be 1.
Ints SpatialAttr(const Call& c, std::string_view name, int rank);

// What the node's data_format says. An op that has none takes images, channels last.
bool IsChannelsFirst(const Call& c);
int SpatialRank(const Call& c);

// Reorder a shape, or transpose a value, between the node's data_format and channels last.
Shape ChannelsLast(const Call& c, const Shape& shape);
Shape InNodeFormat(const Call& c, const Shape& shape);
Value* ToChannelsLast(Builder& b, const Call& c, Value* x, int rank);
Value* FromChannelsLast(Builder& b, const Call& c, Value* x, int rank);

}  // namespace runnel
