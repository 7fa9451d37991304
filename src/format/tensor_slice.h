// Checkpoints may store a tensor as boxes, each under a key of its own.
#pragma once

#include <string>
#include <string_view>

#include "core/tensor.h"
#include "format/message.h"

namespace runnel {

// A box within a tensor: where it starts and how far it reaches on each axis.
struct TensorSlice : Message {
  struct Extent : Message {
    int64_t start = 0;
    std::optional<int64_t> length;  // Absent for a whole axis.

    static void Fields(auto& m, auto&& field) {
      field(1, "start", m.start);
      field(2, "length", m.length);
    }
  };

  std::vector<Extent> extent;

  static void Fields(auto& m, auto&& field) { field(1, "extent", m.extent); }

  static TensorSlice Whole(int rank) { return {.extent = std::vector<Extent>(rank)}; }
  // The key under which it is stored, as a slice of the tensor `name`.
  std::string Key(const std::string& name) const;
};

// A slice with its numbers spelled out.
struct Extents {
  Ints start, length;

  bool operator==(const Extents&) const = default;
};

// Throws `code` unless the slice is within `shape`, which is that of the tensor `name`.
Extents Resolve(const TensorSlice& slice, const Shape& shape, Code code, const std::string& name);

// "10 4 0,5:-" gives the shape [10,4] and the slice of rows 0 to 5.
std::pair<Shape, TensorSlice> ParseShapeAndSlice(std::string_view spec);

bool Overlap(const Extents& a, const Extents& b);
// Copies the part of `from` that lies within `to`. Returns its number of elements.
int64_t CopyOverlap(const Tensor& from, const Extents& from_box, const Tensor& to,
                    const Extents& to_box);

}  // namespace runnel
