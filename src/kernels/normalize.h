// Functions of whole rows, in float and double. They run on the calling thread, and may work in
// place.
#pragma once

#include <cstdint>

namespace runnel {

// Softmax, or its logarithm.
template <class T>
void SoftmaxRows(const T* input, T* out, int64_t rows, int64_t columns, bool log);

// (x - mean) / sqrt(variance + epsilon) * gain + bias.
template <class T>
void LayerNormRows(const T* input, T* out, int64_t rows, int64_t columns, T epsilon, const T* gain,
                   const T* bias);

}  // namespace runnel
