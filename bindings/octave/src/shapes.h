// Between Octave's sizes, which have two or more axes and no trailing ones, and tensors' shapes.
#pragma once

#include <optional>

#include "binding.h"

namespace runnel_octave {

// What a graph knows of a shape: nothing, or dimensions of which the unknown are -1.
using PartialDims = std::optional<Dims>;

// A row, or NaN for an unknown rank.
octave_value FromPartialDims(const PartialDims& dims);
PartialDims ToPartialDims(const octave_value& value, const std::string& what);

// 1x1 for a scalar, and 1xN for rank one.
dim_vector SizeOf(const Dims& dims);
// The reverse: a scalar has rank zero, and a row rank one.
Dims DimsOf(const dim_vector& size);

// `dims`, with ones added to or taken from its ends so that it has the rank of `wanted`, and if
// possible its dimensions. The elements keep their order. Unchanged if it has too many axes.
Dims Fit(const Dims& dims, const PartialDims& wanted);

// Whether row-major order differs from column-major.
bool OrderDiffers(const Dims& dims);

}  // namespace runnel_octave
