// Giving the user's values the dtype that the model takes, with nothing lost. A float may be
// rounded to the nearest of another width; all else must come out exactly.
#pragma once

#include <string>
#include <string_view>

#include "core/tensor.h"

namespace runnel::cli {

enum class Loss : uint8_t { kNone, kEmpty, kNotNumber, kFraction, kRange, kInexact };

// What is wrong, to follow the value in a sentence: "is not a number".
std::string Explain(Loss loss, DType dtype);

// Stores the value that `text` spells at `element`. With `round`, a whole number may be rounded to
// a float too.
using ElementParser = Loss (*)(std::string_view text, void* element, bool round);
ElementParser ParserOf(DType dtype);

// The tensor as `dtype`. Errors name an element of the file `name`, in which the tensor starts at
// `first_row`.
Tensor Convert(const Tensor& tensor, DType dtype, bool round, std::string_view name,
               int64_t first_row = 0);

// In quotes, and cut short if it is long.
std::string Excerpt(std::string_view text);

}  // namespace runnel::cli
