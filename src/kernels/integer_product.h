#pragma once

#include <cstdint>

#include "kernels/factor.h"

namespace runnel {

// The rows that share each load of `b`.
inline constexpr int64_t kIntegerTileRows = 4;

// out = a * b, wrapping around, in uint32_t or uint64_t. `b` and `out` are dense. On the pool.
template <class T>
void MultiplyIntegers(Strided<const T> a, const T* b, T* out, int64_t rows, int64_t depth,
                      int64_t columns);

}  // namespace runnel
