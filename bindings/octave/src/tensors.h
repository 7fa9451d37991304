// Between Octave's arrays and tensors. An element has the same subscripts in both.
#pragma once

#include "shapes.h"
#include "tensorflow/c/eager/c_api.h"

namespace runnel_octave {

// Never written after it is made, so it can be shared.
using Tensor = std::shared_ptr<TF_Tensor>;

// From an array, whose class decides the dtype, or from a TF_Tensor object.
Tensor ToTensor(const octave_value& value, const PartialDims& wanted = {});
// The same, but numbers are converted to `dtype`; to integers, only if that changes no value.
Tensor ToTensor(const octave_value& value, const PartialDims& wanted, TF_DataType dtype);

octave_value ToArray(const Tensor& tensor);

// The one context of the process.
TFE_Context* EagerContext();

}  // namespace runnel_octave
