// More notation for formulas: terms of a call, and work along their axes.
#pragma once

#include <array>
#include <utility>

#include "ops/term.h"

namespace runnel {

// The first values as terms, for a structured binding.
template <size_t kCount>
std::array<Term, kCount> Terms(Builder& b, const Values& values) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{Term(b, values[kIndex])...};
  }(std::make_index_sequence<kCount>());
}

inline Term Int32(Builder& b, int64_t number) { return {b, b.Int32(number)}; }

inline Term SumAlong(Term x, int axis, bool keep_dims = false) {
  return x.With({{"keep_dims", keep_dims}}, "Sum", Int32(x.builder(), axis));
}

inline Term ExpandDims(Term x, int axis) { return x("ExpandDims", Int32(x.builder(), axis)); }

// The length of an axis, which counts from the end if it is negative, as an int32 scalar.
inline Term Dim(Term x, int axis) {
  Builder& b = x.builder();
  return {b, b("StridedSlice", {x("Shape"), b.Vector({axis}), b.Vector({axis + 1}), b.Vector({1})},
               {{"shrink_axis_mask", 1}})};
}

}  // namespace runnel
