#include "kernels/resample_lines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample_lines.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {
namespace {

constexpr Tag<float> kWide;
constexpr hn::Full128<float> kQuad;  // Enough for most pixels.
constexpr hn::CappedTag<float, 1> kOne;

template <class D, class T>
HWY_INLINE hn::Vec<D> LoadFloats(D d, const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(d, from);
  } else {
    return hn::ConvertTo(
        d, hn::PromoteTo(hn::Rebind<int32_t, D>(), hn::LoadU(hn::Rebind<T, D>(), from)));
  }
}

// A product that the compiler cannot fuse with the sum that follows.
template <class D>
HWY_INLINE hn::Vec<D> Times(D d, hn::Vec<D> v, float weight) {
  v *= hn::Set(d, weight);
#if HWY_ARCH_X86
  asm("" : "+v"(v.raw));
#else
  asm("" : "+w"(v.raw));
#endif
  return v;
}

template <class D, class T>
HWY_INLINE void BlendVector(D d, const T* low, const T* high, float weight, int64_t i, float* out) {
  const hn::Vec<D> a = LoadFloats(d, low + i);
  hn::StoreU(high ? a + Times(d, LoadFloats(d, high + i) - a, weight) : a, d, out + i);
}

// For kCount vectors, whose sums then overlap in time. Sources are `stride` apart.
template <int kCount, class D, class T>
HWY_INLINE void SumVectors(D d, const T* from, int64_t stride, std::span<const Taps::Tap> taps,
                           float factor, float* out) {
  hn::Vec<D> sums[kCount];
  RUNNEL_UNROLL
  for (int k = 0; k < kCount; ++k) sums[k] = hn::Zero(d);
  for (const auto [source, weight] : taps) {
    RUNNEL_UNROLL
    for (int k = 0; k < kCount; ++k)
      sums[k] += Times(d, LoadFloats(d, from + source * stride + k * hn::Lanes(d)), weight);
  }
  RUNNEL_UNROLL
  for (int k = 0; k < kCount; ++k) hn::StoreU(Times(d, sums[k], factor), d, out + k * hn::Lanes(d));
}

// Blends `count` elements; what whole vectors leave is done in the size of `rest`.
template <class D, class T>
HWY_INLINE void BlendRun(D rest, const T* low, const T* high, float weight, int64_t count,
                         float* out) {
  int64_t i = 0;
  for (; i + kLanes<float> <= count; i += kLanes<float>)
    BlendVector(kWide, low, high, weight, i, out);
  for (; i < count; i += hn::Lanes(rest)) BlendVector(rest, low, high, weight, i, out);
}

template <class D, class T>
HWY_INLINE void SumRun(D rest, const T* from, int64_t count, std::span<const Taps::Tap> taps,
                       float factor, float* out) {
  int64_t i = 0;
  for (; i + 4 * kLanes<float> <= count; i += 4 * kLanes<float>)
    SumVectors<4>(kWide, from + i, count, taps, factor, out + i);
  for (; i + kLanes<float> <= count; i += kLanes<float>)
    SumVectors<1>(kWide, from + i, count, taps, factor, out + i);
  for (; i < count; i += hn::Lanes(rest))
    SumVectors<1>(rest, from + i, count, taps, factor, out + i);
}

template <class T>
void BlendColumns(const T* line, int64_t channels, std::span<const Blend> columns, float* out) {
  for (const Blend x : columns) {
    if (x.low >= 0) {
      const T* left = line + x.low * channels;
      const T* right = x.copies ? nullptr : line + x.high * channels;
      channels <= 4 ? BlendVector(kQuad, left, right, x.weight, 0, out)
                    : BlendRun(kQuad, left, right, x.weight, channels, out);
    }
    out += channels;
  }
}

template <class T>
void BlendRows(const T* top, const T* bottom, float weight, int64_t length, float* out) {
  BlendRun(kOne, top, bottom, weight, length, out);
}

template <class T>
void SumColumns(const T* line, int64_t channels, const Taps& columns, int64_t width, float factor,
                float* out) {
  for (int64_t x = 0; x < width; ++x, out += channels) {
    channels <= 4 ? SumVectors<1>(kQuad, line, channels, columns[x], factor, out)
                  : SumRun(kQuad, line, channels, columns[x], factor, out);
  }
}

template <class T>
void SumRows(const T* image, int64_t length, std::span<const Taps::Tap> taps, float* out) {
  SumRun(kOne, image, length, taps, 1, out);
}

template <class T>
LineLoops<T> FindLoops() {
  return {BlendColumns<T>, BlendRows<T>, SumColumns<T>, SumRows<T>};
}

}  // namespace
}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
const LineLoops<T>& LineLoops<T>::Get() {
  static const LineLoops loops = RUNNEL_DISPATCH(FindLoops<T>)();
  return loops;
}

template struct LineLoops<float>;
template struct LineLoops<uint8_t>;

}  // namespace runnel
#endif
