#include "kernels/integer_product.h"

#include "core/shape.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer_product.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// Up to kIntegerTileRows rows; the last stands in for any that are missing.
template <class T>
void MultiplyRows(Strided<const T> a, const T* b, T* out, int64_t rows, int64_t depth,
                  int64_t columns) {
  for (int64_t left = 0; left < columns; left += kLanes<T>) {
    Vec<T> sums[kIntegerTileRows];
    RUNNEL_UNROLL
    for (Vec<T>& sum : sums) sum = hn::Zero(Tag<T>());
    for (int64_t k = 0; k < depth; ++k) {
      const Vec<T> right = LoadFirst(b + k * columns + left, columns - left);
      RUNNEL_UNROLL
      for (int64_t i = 0; i < kIntegerTileRows; ++i)
        sums[i] += hn::Mul(hn::Set(Tag<T>(), a(HWY_MIN(i, rows - 1), k)), right);
    }
    RUNNEL_UNROLL
    for (int64_t i = 0; i < kIntegerTileRows; ++i) {
      if (i < rows) StoreFirst(sums[i], out + i * columns + left, columns - left);
    }
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
void MultiplyIntegers(Strided<const T> a, const T* b, T* out, int64_t rows, int64_t depth,
                      int64_t columns) {
  const auto multiply_rows = RUNNEL_DISPATCH(MultiplyRows<T>);
  ParallelFor(CeilDiv(rows, kIntegerTileRows),
              0.02 * static_cast<double>(rows * depth) * static_cast<double>(columns + 16),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin * kIntegerTileRows; i < end * kIntegerTileRows;
                     i += kIntegerTileRows)
                  multiply_rows(a.From(i, 0), b, out + i * columns, rows - i, depth, columns);
              });
}

template void MultiplyIntegers(Strided<const uint32_t>, const uint32_t*, uint32_t*, int64_t,
                               int64_t, int64_t);
template void MultiplyIntegers(Strided<const uint64_t>, const uint64_t*, uint64_t*, int64_t,
                               int64_t, int64_t);

}  // namespace runnel
#endif
