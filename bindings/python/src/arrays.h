// Tensors to and from NumPy's arrays. All of it needs the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "runnel/tensor.h"

namespace runnel::python {

namespace nb = nanobind;

// Comes before the rest.
void ImportNumpy();

// A value as the runtime can read it. The tensor borrows the array's numbers.
struct Feed {
  nb::object array;
  Tensor tensor;
};

// Copies only a value that is not already a dense array of `dtype`; kInvalid stands for the value's
// own. `name` is for messages, and `threads` the most that a copy may use.
Feed ToFeed(nb::handle value, DType dtype, std::string_view name, int threads);

// The array takes over the tensor's numbers. Strings become an array of bytes objects.
nb::object ToArray(const Tensor& tensor);

// Text from a file or a message, which need not be valid UTF-8.
nb::str ToText(std::string_view text);

}  // namespace runnel::python
