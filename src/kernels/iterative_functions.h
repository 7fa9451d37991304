#pragma once

#include <cstdint>

#include "core/dtype.h"
#include "kernels/map.h"

namespace runnel {

// Special functions that sum a series or a continued fraction until it settles.
enum class Iterative : uint8_t { kIgamma, kIgammac, kIgammaGradA, kBetainc, kZeta };

// Throws UNIMPLEMENTED unless `dtype` is float or double.
MapFunction IterativeFunction(Iterative function, DType dtype);

}  // namespace runnel
