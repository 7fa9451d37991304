#include "kernels/pooling.h"

#include <algorithm>
#include <limits>

#include "core/buffer.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pooling.cc"
#include <hwy/foreach_target.h>

#include "kernels/footprint-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

template <class T>
HWY_INLINE Vec<T> WindowMax(const Footprint& footprint, const T* input, int64_t lanes) {
  Vec<T> best = Splat<T>(std::numeric_limits<T>::lowest());
  footprint.ForEach([&](int64_t at, int64_t /*tap*/)
                        RUNNEL_LAMBDA { best = MaxOrNaN(LoadFirst(input + at, lanes), best); });
  return best;
}

// With few channels, a vector holds several pixels. The lines under the window are pooled into one,
// and that at every position along it, of which the stride then picks some.
template <class T>
void PoolNarrowLine(Pooling kind, const Window& w, const T* input, T* out, int64_t line) {
  const bool max = kind == Pooling::kMax;
  const auto join = [&](Vec<T> a, Vec<T> b) RUNNEL_LAMBDA { return max ? MaxOrNaN(a, b) : a + b; };
  const int64_t length = w.x.input * w.channels;
  const int64_t padded = HWY_MAX(w.x.Reach(), w.x.before + w.x.input) * w.channels + kLanes<T>;
  const Vec<T> neutral = Splat<T>(max ? std::numeric_limits<T>::lowest() : 0);
  T* pooled = Scratch::OfThread().Get<T>(padded + kLanes<T>);
  for (int64_t i = 0; i < padded; i += kLanes<T>) StoreAll(neutral, pooled + i);
  Window lines = w;
  lines.x = {.input = w.x.input};
  Footprint footprint(lines, line);
  footprint.MoveTo(0);
  for (int64_t i = 0; i < length; i += kLanes<T>) {
    Vec<T> result = neutral;
    footprint.ForEach([&](int64_t at, int64_t /*tap*/) RUNNEL_LAMBDA {
      result = join(LoadFirstOr(input + at + i, length - i, neutral), result);
    });
    StoreAll(result, pooled + w.x.before * w.channels + i);
  }
  for (int64_t i = 0; i < (w.x.Reach() - w.x.size + 1) * w.channels; i += kLanes<T>) {
    Vec<T> result = LoadAll(pooled + i);
    for (int64_t tap = 1; tap < w.x.size; ++tap)
      result = join(LoadAll(pooled + i + tap * w.channels), result);
    StoreAll(result, pooled + i);
  }
  out += line * w.x.output * w.channels;
  for (int64_t x = 0; x < w.x.output; ++x) {
    const int64_t start = w.x.Start(x);
    const int64_t count = HWY_MIN(w.x.input, start + w.x.size) - HWY_MAX(0, start);
    const Vec<T> result = LoadAll(pooled + x * w.x.stride * w.channels);
    StoreFirst(max ? result : result / Splat<T>(static_cast<double>(count * footprint.count())),
               out + x * w.channels, w.channels);
  }
}

template <class T>
void PoolLine(Pooling kind, const Window& w, const T* input, T* out, int64_t line) {
  // Sixteen bytes are the shortest vector.
  if (w.channels * static_cast<int64_t>(sizeof(T)) <= 16 && w.x.stride <= 4 && w.x.size <= 64)
    return PoolNarrowLine(kind, w, input, out, line);
  Footprint footprint(w, line);
  out += line * w.x.output * w.channels;
  for (int64_t x = 0; x < w.x.output; ++x, out += w.channels) {
    footprint.MoveTo(x);
    for (int64_t c = 0; c < w.channels; c += kLanes<T>) {
      const int64_t lanes = w.channels - c;
      if (kind == Pooling::kMax) {
        StoreFirst(WindowMax(footprint, input + c, lanes), out + c, lanes);
      } else {
        Vec<T> sum = Splat<T>(0);
        footprint.ForEach([&](int64_t at, int64_t /*tap*/)
                              RUNNEL_LAMBDA { sum += LoadFirst(input + at + c, lanes); });
        StoreFirst(sum / Splat<T>(static_cast<double>(footprint.count())), out + c, lanes);
      }
    }
  }
}

// Sends each of a window's gradients to its first maximum. Several vectors share the walk over the
// window, which costs more than a small one's arithmetic.
template <int kVectors, class T>
HWY_INLINE void RouteToMaxima(const Footprint& footprint, const T* input, const T* gradient, T* out,
                              int64_t lanes) {
  constexpr int64_t kN = kLanes<T>;
  Vec<T> best[kVectors], unsent[kVectors];
  RUNNEL_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    best[v] = Splat<T>(std::numeric_limits<T>::lowest());
    unsent[v] = LoadFirst(gradient + v * kN, lanes);
  }
  footprint.ForEach([&](int64_t at, int64_t /*tap*/) RUNNEL_LAMBDA {
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v)
      best[v] = MaxOrNaN(LoadFirst(input + at + v * kN, lanes), best[v]);
  });
  footprint.ForEach([&](int64_t at, int64_t /*tap*/) RUNNEL_LAMBDA {
    RUNNEL_UNROLL
    for (int v = 0; v < kVectors; ++v, at += kN) {
      const auto wins = hn::Eq(LoadFirst(input + at, lanes), best[v]);
      StoreFirst(LoadFirst(out + at, lanes) + hn::IfThenElseZero(wins, unsent[v]), out + at, lanes);
      unsent[v] = hn::IfThenZeroElse(wins, unsent[v]);
    }
  });
}

template <class T>
void RouteLine(Pooling kind, const Window& w, const T* input, const T* gradient, T* out,
               int64_t line) {
  Footprint footprint(w, line);
  gradient += line * w.x.output * w.channels;
  for (int64_t x = 0; x < w.x.output; ++x, gradient += w.channels) {
    footprint.MoveTo(x);
    int64_t c = 0;
    for (; kind == Pooling::kMax && c + 2 * kLanes<T> <= w.channels; c += 2 * kLanes<T>)
      RouteToMaxima<2>(footprint, input + c, gradient + c, out + c, kLanes<T>);
    for (; c < w.channels; c += kLanes<T>) {
      const int64_t lanes = w.channels - c;
      if (kind == Pooling::kMax) {
        RouteToMaxima<1>(footprint, input + c, gradient + c, out + c, lanes);
        continue;
      }
      const Vec<T> share =
          LoadFirst(gradient + c, lanes) / Splat<T>(static_cast<double>(footprint.count()));
      footprint.ForEach([&](int64_t at, int64_t /*tap*/) RUNNEL_LAMBDA {
        StoreFirst(LoadFirst(out + at + c, lanes) + share, out + at + c, lanes);
      });
    }
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {
namespace {

double PoolNanoseconds(const Window& w) {
  return static_cast<double>(w.output_pixels() * CeilDiv(w.channels, 16)) *
         static_cast<double>(w.taps() + 2);
}

}  // namespace

template <class T>
void Pool(Pooling kind, const Window& w, const T* input, T* out) {
  const auto pool_line = RUNNEL_DISPATCH(PoolLine<T>);
  ParallelFor(w.batch * w.z.output * w.y.output, PoolNanoseconds(w),
              [&](int64_t begin, int64_t end) {
                for (int64_t line = begin; line < end; ++line) pool_line(kind, w, input, out, line);
              });
}

template <class T>
void PoolGradient(Pooling kind, const Window& w, const T* input, const T* gradient, T* out) {
  const auto route_line = RUNNEL_DISPATCH(RouteLine<T>);
  const int64_t lines = w.z.output * w.y.output;
  const int64_t image_size = w.z.input * w.y.input * w.x.input * w.channels;
  // Windows may overlap, so one thread takes a whole image.
  ParallelFor(w.batch, 3 * PoolNanoseconds(w), [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) {
      std::fill_n(out + image * image_size, image_size, T{0});
      for (int64_t line = 0; line < lines; ++line)
        route_line(kind, w, input, gradient, out, image * lines + line);
    }
  });
}

template void Pool(Pooling, const Window&, const float*, float*);
template void Pool(Pooling, const Window&, const double*, double*);
template void PoolGradient(Pooling, const Window&, const float*, const float*, float*);
template void PoolGradient(Pooling, const Window&, const double*, const double*, double*);

}  // namespace runnel
#endif
