#pragma once

#include "core/dtype.h"
#include "kernels/map.h"

namespace runnel {

// Converts between any two bool, integer, quantized, float32 and float64 dtypes; between float32
// and either half; or between the complex dtypes. Throws UNIMPLEMENTED for other pairs.
MapFunction Conversion(DType from, DType to);

}  // namespace runnel
