// The product for a left operand with many zeros, as after a ReLU. It takes one row at a time and
// leaves out the terms that are zero. The others are summed in the usual order, so the result is
// the same, provided that the right operand is finite.
#pragma once

#include "kernels/product.h"

namespace runnel {

// Computes the region, but for the epilogue's `then`, if a sample of its rows has enough zeros for
// that to be faster. Otherwise returns false. `after` is the memory that is needed next.
bool MultiplySkippingZeros(const Product<float>& product, const Region& region, const float* after);

}  // namespace runnel
