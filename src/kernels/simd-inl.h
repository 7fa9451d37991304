// Vector building blocks. Included once for each instruction set, hence the toggled guard.
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/dispatch.h"
#include "kernels/epilogue.h"

#if defined(RUNNEL_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUNNEL_KERNELS_SIMD_INL_H
#undef RUNNEL_KERNELS_SIMD_INL_H
#else
#define RUNNEL_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

// Arrays of vectors stay in registers only if the loops over them are unrolled.
#define RUNNEL_UNROLL _Pragma("GCC unroll 64")

// A lambda does not inherit the instruction set of the function around it.
#define RUNNEL_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
inline constexpr int64_t kLanes = HWY_LANES(T);
inline constexpr int kVectorRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

template <class T>
HWY_INLINE Vec<T> Splat(double value) {
  return hn::Set(Tag<T>(), static_cast<T>(value));
}

template <class T>
HWY_INLINE Vec<T> LoadAll(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE void StoreAll(Vec<T> v, T* to) {
  hn::StoreU(v, Tag<T>(), to);
}

// The first `count` lanes, at most a whole vector; the rest are zero. No other memory is touched.
template <class T>
HWY_INLINE Vec<T> LoadFirst(const T* from, int64_t count) {
  const Tag<T> d;
  if (HWY_TARGET != HWY_AVX3 && count >= kLanes<T>) return hn::LoadU(d, from);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(d, HWY_MIN(count, kLanes<T>)), d, from);
#else
  HWY_ALIGN T lanes[kLanes<T>] = {};
  for (int64_t i = 0; i < kLanes<T>; ++i) lanes[i] = i < count ? from[i] : T{};
  return hn::Load(d, lanes);
#endif
}

template <class T>
HWY_INLINE void StoreFirst(Vec<T> v, T* to, int64_t count) {
  const Tag<T> d;
  // A masked store cannot forward its value to a load, so a whole vector is worth the branch.
  if (count >= kLanes<T>) return hn::StoreU(v, d, to);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  hn::BlendedStore(v, hn::FirstN(d, count), d, to);
#else
  HWY_ALIGN T lanes[kLanes<T>];
  hn::Store(v, d, lanes);
  for (int64_t i = 0; i < kLanes<T>; ++i) {
    if (i < count) to[i] = lanes[i];
  }
#endif
}

// Like LoadFirst(), with `filler` in the other lanes.
template <class T>
HWY_INLINE Vec<T> LoadFirstOr(const T* from, int64_t count, Vec<T> filler) {
  if (count >= kLanes<T>) return LoadAll(from);
  return hn::IfThenElse(hn::FirstN(Tag<T>(), count), LoadFirst(from, count), filler);
}

template <class T>
HWY_INLINE T SumLanes(Vec<T> v) {
  return hn::GetLane(hn::SumOfLanes(Tag<T>(), v));
}

// Highway's Min and Max return their second operand if either is NaN on x86, and NaN on Arm. So
// with a bound first and data second, NaN passes through, as TensorFlow wants.
template <class V>
HWY_INLINE V Bound(V x, V low, V high) {
  return hn::Min(high, hn::Max(low, x));
}

template <class V>
HWY_INLINE V MaxOrNaN(V a, V b) {
  return hn::IfThenElse(hn::IsNaN(a), a, hn::Max(a, b));
}

template <class V>
HWY_INLINE V MinOrNaN(V a, V b) {
  return hn::IfThenElse(hn::IsNaN(a), a, hn::Min(a, b));
}

// The position of the first element of largest magnitude; `count` if all are zero or NaN.
template <class T>
HWY_INLINE int64_t FindPivot(const T* from, int64_t count) {
  const Tag<T> d;
  Vec<T> largest = Splat<T>(0);
  for (int64_t i = 0; i < count; i += kLanes<T>)
    largest = hn::Max(hn::Abs(LoadFirst(from + i, count - i)), largest);
  largest = hn::MaxOfLanes(d, largest);
  for (int64_t i = 0; i < count && hn::GetLane(largest) > 0; i += kLanes<T>) {
    const intptr_t lane =
        hn::FindFirstTrue(d, hn::Eq(hn::Abs(LoadFirst(from + i, count - i)), largest));
    if (lane >= 0) return i + lane;
  }
  return count;
}

// In `count` columns that lie `stride` apart, exchanges row k with the row in [k, height) that is
// largest in `column`, and returns that row; or `height` if there is no pivot.
template <class T>
HWY_INLINE int64_t RaisePivot(T* strip, int64_t stride, int64_t count, const T* column, int64_t k,
                              int64_t height) {
  const int64_t pivot = k + FindPivot(column + k, height - k);
  if (pivot == height) return pivot;
  for (int64_t j = 0; j < count; ++j) std::swap(strip[j * stride + k], strip[j * stride + pivot]);
  return pivot;
}

// An Epilogue's register part, for the one vector of columns that starts at `column`.
template <class T>
class Finisher {
 public:
  HWY_INLINE Finisher(const Epilogue<T>& epilogue, int64_t column, int64_t count)
      : scale_(epilogue.scale ? LoadFirst(epilogue.scale + column, count) : Splat<T>(1)),
        bias_(epilogue.bias ? LoadFirst(epilogue.bias + column, count) : Splat<T>(0)),
        low_(Splat<T>(epilogue.low)),
        high_(Splat<T>(epilogue.high)),
        residual_(epilogue.residual),
        count_(count) {}

  // Finishes `sum` and writes it to out[offset].
  HWY_INLINE void Store(Vec<T> sum, T* out, int64_t offset) const {
    sum = hn::MulAdd(sum, scale_, bias_);
    if (residual_) sum = hn::Add(sum, LoadFirst(residual_ + offset, count_));
    StoreFirst(Bound(sum, low_, high_), out + offset, count_);
  }

 private:
  Vec<T> scale_, bias_, low_, high_;
  const T* residual_;
  int64_t count_;
};

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
