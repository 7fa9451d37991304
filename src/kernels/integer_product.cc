#include "kernels/integer_product.h"

#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer_product.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

template <class T>
void MultiplyRow(Strided<const T> a, const T* HWY_RESTRICT b, T* HWY_RESTRICT out, int64_t depth,
                 int64_t columns) {
  // The compiler keeps this many sums in vector registers.
  constexpr int64_t kBlock = 4 * kLanes<T>;
  int64_t left = 0;
  for (; left + kBlock <= columns; left += kBlock) {
    T sums[kBlock] = {};
    for (int64_t k = 0; k < depth; ++k) {
      const T factor = a(0, k);
      RUNNEL_UNROLL
      for (int64_t j = 0; j < kBlock; ++j) sums[j] += factor * b[k * columns + left + j];
    }
    std::memcpy(out + left, sums, sizeof(sums));
  }
  for (int64_t j = left; j < columns; ++j) out[j] = 0;
  for (int64_t k = 0; k < depth && left < columns; ++k) {
    const T factor = a(0, k);
    for (int64_t j = left; j < columns; ++j) out[j] += factor * b[k * columns + j];
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
void MultiplyIntegers(Strided<const T> a, const T* b, T* out, int64_t rows, int64_t depth,
                      int64_t columns) {
  const auto multiply_row = RUNNEL_DISPATCH(MultiplyRow<T>);
  ParallelFor(rows, 0.03 * static_cast<double>(rows * depth) * static_cast<double>(columns + 16),
              [&](int64_t top, int64_t bottom) {
                for (int64_t i = top; i < bottom; ++i)
                  multiply_row(a.From(i, 0), b, out + i * columns, depth, columns);
              });
}

template void MultiplyIntegers(Strided<const uint32_t>, const uint32_t*, uint32_t*, int64_t,
                               int64_t, int64_t);
template void MultiplyIntegers(Strided<const uint64_t>, const uint64_t*, uint64_t*, int64_t,
                               int64_t, int64_t);

}  // namespace runnel
#endif
