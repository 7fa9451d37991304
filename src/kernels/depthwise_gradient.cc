#include "kernels/depthwise_gradient.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/product.h"
#include "kernels/reduce.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_gradient.cc"
#include <hwy/foreach_target.h>

#include "kernels/footprint-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// Each tap has whole vectors of `sums`.
template <class T>
void AddLineToTaps(const Window& w, const T* input, const T* gradient, T* sums, int64_t line) {
  const int64_t width = RoundUp(w.channels, kLanes<T>);
  Footprint footprint(w, line);
  gradient += line * w.x.output * w.channels;
  for (int64_t x = 0; x < w.x.output; ++x, gradient += w.channels) {
    footprint.MoveTo(x);
    for (int64_t c = 0; c < w.channels; c += kLanes<T>) {
      const int64_t lanes = w.channels - c;
      const Vec<T> factor = LoadFirst(gradient + c, lanes);
      footprint.ForEach([&](int64_t at, int64_t tap) RUNNEL_LAMBDA {
        T* sum = sums + tap * width + c;
        StoreAll(hn::MulAdd(LoadFirst(input + at + c, lanes), factor, LoadAll(sum)), sum);
      });
    }
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
void DepthwiseFilterGradient(const Window& w, const T* input, const T* gradient, T* out,
                             Scratch& scratch) {
  // The lines are summed in parts, and then the parts. Their number depends only on the shape.
  constexpr int64_t kMostParts = 16;
  const int64_t lines = w.batch * w.z.output * w.y.output;
  const int64_t parts = std::clamp<int64_t>(lines / 8, 1, kMostParts);
  const int64_t width = RoundUp(w.channels, VectorLanes<T>());
  const int64_t size = w.taps() * width;
  T* sums = scratch.Get<T>((parts + 1) * size);
  const auto add_line = RUNNEL_DISPATCH(AddLineToTaps<T>);
  ParallelFor(parts, 0.05 * static_cast<double>(w.output_pixels()) * static_cast<double>(size),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) {
                  std::fill_n(sums + i * size, size, T{0});
                  for (int64_t line = lines * i / parts; line < lines * (i + 1) / parts; ++line)
                    add_line(w, input, gradient, sums + i * size, line);
                }
              });
  Scratch spare;
  Reduce(Reduction::kSum, {1, parts, size}, sums, sums + parts * size, spare);
  for (int64_t tap = 0; tap < w.taps(); ++tap)
    std::copy_n(sums + parts * size + tap * width, w.channels, out + tap * w.channels);
}

template void DepthwiseFilterGradient(const Window&, const float*, const float*, float*, Scratch&);
template void DepthwiseFilterGradient(const Window&, const double*, const double*, double*,
                                      Scratch&);

}  // namespace runnel
#endif
