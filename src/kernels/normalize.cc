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
void Softmax(const T* input, T* out, int64_t rows, int64_t columns, T scale, bool log) {
  const Tag<T> d;
  const Vec<T> lowest = Splat<T>(-std::numeric_limits<double>::infinity());
  const Vec<T> factor = Splat<T>(scale);
  for (int64_t top = 0; top < rows; top += kRowsTogether) {
    const int64_t count = HWY_MIN(kRowsTogether, rows - top);
    const T* from = input + top * columns;
    T* to = out + top * columns;
    Vec<T> peak[kRowsTogether];
    Vec<T> total[kRowsTogether];
    for (int64_t r = 0; r < count; ++r) {
      Vec<T> best = lowest;
      for (int64_t c = 0; c < columns; c += kLanes<T>) {
        best = hn::Max(best, LoadFirstOr(from + r * columns + c, columns - c, lowest));
      }
      peak[r] = hn::MaxOfLanes(d, best);
    }
    for (int64_t r = 0; r < count; ++r) {
      Vec<T> sum = Splat<T>(0);
      for (int64_t c = 0; c < columns; c += kLanes<T>) {
        const Vec<T> shifted =
            (LoadFirstOr(from + r * columns + c, columns - c, lowest) - peak[r]) * factor;
        const Vec<T> power = Exp<T>(shifted);
        sum += power;
        StoreFirst(log ? shifted : power, to + r * columns + c, columns - c);
      }
      total[r] = hn::SumOfLanes(d, sum);
    }
    for (int64_t r = 0; r < count; ++r) {
      const Vec<T> k = log ? Log<T>(total[r]) : Splat<T>(1) / total[r];
      for (int64_t c = 0; c < columns; c += kLanes<T>) {
        const Vec<T> x = LoadFirst(to + r * columns + c, columns - c);
        StoreFirst(log ? x - k : x * k, to + r * columns + c, columns - c);
      }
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
void SoftmaxRows(const T* input, T* out, int64_t rows, int64_t columns, T scale, bool log) {
  RUNNEL_DISPATCH(Softmax<T>)(input, out, rows, columns, scale, log);
}

template <class T>
void LayerNormRows(const T* input, T* out, int64_t rows, int64_t columns, T epsilon, const T* gain,
                   const T* bias) {
  RUNNEL_DISPATCH(LayerNorm<T>)(input, out, rows, columns, epsilon, gain, bias);
}

template void SoftmaxRows(const float*, float*, int64_t, int64_t, float, bool);
template void SoftmaxRows(const double*, double*, int64_t, int64_t, double, bool);
template void LayerNormRows(const float*, float*, int64_t, int64_t, float, const float*,
                            const float*);
template void LayerNormRows(const double*, double*, int64_t, int64_t, double, const double*,
                            const double*);

}  // namespace runnel
#endif
