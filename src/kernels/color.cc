#include "kernels/color.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/color.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {
namespace {

// In sixths of the circle from red, within [-1, 5]. Grey has 0.
template <class T>
HWY_INLINE Vec<T> Hue(Vec<T> r, Vec<T> g, Vec<T> b, Vec<T> most, Vec<T> range) {
  const auto red = r == most;
  const auto green = g == most;
  const Vec<T> lean = hn::IfThenElse(red, g - b, hn::IfThenElse(green, b - r, r - g));
  const Vec<T> base = hn::IfThenZeroElse(red, hn::IfThenElse(green, Splat<T>(2), Splat<T>(4)));
  return hn::IfThenElseZero(range > Splat<T>(0), base + lean / range);
}

// The colour of this hue, in [0, 6], whose channels span `range` from `least`.
template <class T>
HWY_INLINE void StoreColor(Vec<T> hue, Vec<T> least, Vec<T> range, T* out) {
  const auto channel = [&](Vec<T> ramp) RUNNEL_LAMBDA {
    return hn::MulAdd(Bound(ramp, Splat<T>(0), Splat<T>(1)), range, least);
  };
  hn::StoreInterleaved3(channel(hn::Abs(hue - Splat<T>(3)) - Splat<T>(1)),
                        channel(Splat<T>(2) - hn::Abs(hue - Splat<T>(2))),
                        channel(Splat<T>(2) - hn::Abs(hue - Splat<T>(4))), Tag<T>(), out);
}

template <class T>
HWY_INLINE void RecolorVector(Recolor change, Vec<T> amount, const T* pixels, T* out) {
  const Vec<T> zero = Splat<T>(0);
  const Vec<T> six = Splat<T>(6);
  Vec<T> a;
  Vec<T> b;
  Vec<T> c;
  hn::LoadInterleaved3(Tag<T>(), pixels, a, b, c);
  if (change == Recolor::kToRgb) return StoreColor(a * six, (Splat<T>(1) - b) * c, b * c, out);
  const Vec<T> most = hn::Max(a, hn::Max(b, c));
  const Vec<T> least = hn::Min(a, hn::Min(b, c));
  const Vec<T> range = most - least;
  Vec<T> turns = Hue<T>(a, b, c, most, range) * Splat<T>(1.0 / 6);
  if (change == Recolor::kTurnHue) turns += amount;
  turns -= hn::Floor(turns);
  if (change == Recolor::kTurnHue) return StoreColor(turns * six, least, range, out);
  const Vec<T> saturation = hn::IfThenElseZero(most > zero, range / most);
  if (change == Recolor::kToHsv)
    return hn::StoreInterleaved3(turns, saturation, most, Tag<T>(), out);
  const Vec<T> chroma = Bound(saturation * amount, zero, Splat<T>(1)) * most;
  StoreColor(turns * six, most - chroma, chroma, out);
}

template <class T>
void RecolorLoop(Recolor change, float amount, const T* pixels, int64_t count, T* out) {
  T last[3 * kLanes<T>] = {};
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    const bool whole = count - i >= kLanes<T>;
    if (!whole) std::memcpy(last, pixels + 3 * i, 3 * (count - i) * sizeof(T));
    RecolorVector(change, Splat<T>(amount), whole ? pixels + 3 * i : last,
                  whole ? out + 3 * i : last);
    if (!whole) std::memcpy(out + 3 * i, last, 3 * (count - i) * sizeof(T));
  }
}

}  // namespace
}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

void RecolorPixels(Recolor change, float amount, const float* pixels, int64_t count, float* out) {
  RUNNEL_DISPATCH(RecolorLoop<float>)(change, amount, pixels, count, out);
}

void RecolorPixels(Recolor change, float amount, const double* pixels, int64_t count, double* out) {
  RUNNEL_DISPATCH(RecolorLoop<double>)(change, amount, pixels, count, out);
}

}  // namespace runnel
#endif
