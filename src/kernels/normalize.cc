#include "kernels/normalize.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalize.cc"
#include <hwy/foreach_target.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// Each pass over a row waits for the one before. Taking a pass over several rows lets them overlap.
constexpr int64_t kRowsTogether = 8;

template <class T>
void Softmax(const T* input, T* out, int64_t rows, int64_t columns, bool log) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  const Vec<T> lowest = Splat<T>(-std::numeric_limits<double>::infinity());
  // The last vector of a row, whole or not, is kept aside between the passes.
  const int64_t whole = (columns - 1) / kN * kN;
  for (int64_t top = 0; top < rows; top += kRowsTogether) {
    const int64_t count = HWY_MIN(kRowsTogether, rows - top);
    Vec<T> last[kRowsTogether];
    Vec<T> summary[kRowsTogether];  // The peak, and then the sum.
    for (int64_t r = 0; r < count; ++r) {
      const T* from = input + (top + r) * columns;
      Vec<T> peak = last[r] = LoadFirstOr(from + whole, columns - whole, lowest);
      for (int64_t c = 0; c < whole; c += kN) peak = hn::Max(peak, LoadAll(from + c));
      summary[r] = hn::MaxOfLanes(d, peak);
    }
    for (int64_t r = 0; r < count; ++r) {
      const T* from = input + (top + r) * columns;
      T* to = out + (top + r) * columns;
      const Vec<T> peak = summary[r];
      Vec<T> sum = Exp<T>(last[r] - peak);
      last[r] = log ? last[r] - peak : sum;
      for (int64_t c = 0; c < whole; c += kN) {
        const Vec<T> shifted = LoadAll(from + c) - peak;
        const Vec<T> power = Exp<T>(shifted);
        sum += power;
        StoreAll(log ? shifted : power, to + c);
      }
      summary[r] = hn::SumOfLanes(d, sum);
    }
    for (int64_t r = 0; r < count; ++r) {
      T* to = out + (top + r) * columns;
      const Vec<T> scale = log ? Splat<T>(1) : Splat<T>(1) / summary[r];
      const Vec<T> shift = log ? hn::Neg(Log<T>(summary[r])) : Splat<T>(0);
      for (int64_t c = 0; c < whole; c += kN)
        StoreAll(hn::MulAdd(LoadAll(to + c), scale, shift), to + c);
      StoreFirst(hn::MulAdd(last[r], scale, shift), to + whole, columns - whole);
    }
  }
}

template <class T>
void LayerNorm(const T* input, T* out, int64_t rows, int64_t columns, T epsilon, const T* gain,
               const T* bias) {
  const Tag<T> d;
  const Vec<T> length = Splat<T>(static_cast<double>(columns));
  for (int64_t top = 0; top < rows; top += kRowsTogether) {
    const int64_t count = HWY_MIN(kRowsTogether, rows - top);
    const T* from = input + top * columns;
    Vec<T> mean[kRowsTogether];
    Vec<T> scale[kRowsTogether];
    for (int64_t r = 0; r < count; ++r) {
      Vec<T> sum = Splat<T>(0);
      for (int64_t c = 0; c < columns; c += kLanes<T>)
        sum += LoadFirst(from + r * columns + c, columns - c);
      mean[r] = hn::SumOfLanes(d, sum) / length;
    }
    for (int64_t r = 0; r < count; ++r) {
      Vec<T> sum = Splat<T>(0);
      for (int64_t c = 0; c < columns; c += kLanes<T>) {
        const Vec<T> x = LoadFirstOr(from + r * columns + c, columns - c, mean[r]) - mean[r];
        sum = hn::MulAdd(x, x, sum);
      }
      scale[r] = Splat<T>(1) / hn::Sqrt(hn::SumOfLanes(d, sum) / length + Splat<T>(epsilon));
    }
    for (int64_t r = 0; r < count; ++r) {
      for (int64_t c = 0; c < columns; c += kLanes<T>) {
        const int64_t lanes = columns - c;
        const Vec<T> x = (LoadFirst(from + r * columns + c, lanes) - mean[r]) * scale[r];
        StoreFirst(hn::MulAdd(x, LoadFirst(gain + c, lanes), LoadFirst(bias + c, lanes)),
                   out + (top + r) * columns + c, lanes);
      }
    }
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
void SoftmaxRows(const T* input, T* out, int64_t rows, int64_t columns, bool log) {
  RUNNEL_DISPATCH(Softmax<T>)(input, out, rows, columns, log);
}

template <class T>
void LayerNormRows(const T* input, T* out, int64_t rows, int64_t columns, T epsilon, const T* gain,
                   const T* bias) {
  RUNNEL_DISPATCH(LayerNorm<T>)(input, out, rows, columns, epsilon, gain, bias);
}

template void SoftmaxRows(const float*, float*, int64_t, int64_t, bool);
template void SoftmaxRows(const double*, double*, int64_t, int64_t, bool);
template void LayerNormRows(const float*, float*, int64_t, int64_t, float, const float*,
                            const float*);
template void LayerNormRows(const double*, double*, int64_t, int64_t, double, const double*,
                            const double*);

}  // namespace runnel
#endif
