#include "kernels/spectrum.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "core/buffer.h"
#include "core/thread_pool.h"
#include "kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/spectrum.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// `room` holds 2 * half vectors: the real and the imaginary part of each point.
void TransformFrames(const PowerSpectrum::Tables& t, const float* samples, int64_t step,
                     int64_t frame_stride, int64_t frames, double* room, float* out) {
  using V = Vec<double>;
  constexpr int64_t kN = kLanes<double>;
  const int64_t half = t.half;
  int64_t starts[kN];
  for (int64_t lane = 0; lane < kN; ++lane) starts[lane] = HWY_MIN(lane, frames - 1) * frame_stride;
  for (int64_t i = 0; i < 2 * half; ++i) {
    double* to = room + (2 * t.reversed[i / 2] + i % 2) * kN;
    if (i >= std::ssize(t.window)) {
      StoreAll(Splat<double>(0), to);
      continue;
    }
    RUNNEL_UNROLL
    for (int64_t lane = 0; lane < kN; ++lane)
      to[lane] = samples[starts[lane] + i * step] * t.window[i];
  }
  for (int64_t span = 1; span < half; span *= 2) {
    const int64_t turn = half / span;
    for (int64_t k = 0; k < span; ++k) {
      const V cosine = Splat<double>(t.cosine[k * turn]);
      const V sine = Splat<double>(t.sine[k * turn]);
      for (int64_t i = k; i < half; i += 2 * span) {
        double* a = room + 2 * i * kN;
        double* b = a + 2 * span * kN;
        const V real = hn::MulAdd(LoadAll(b), cosine, LoadAll(b + kN) * sine);
        const V imaginary = hn::NegMulAdd(LoadAll(b), sine, LoadAll(b + kN) * cosine);
        StoreAll(LoadAll(a) - real, b);
        StoreAll(LoadAll(a + kN) - imaginary, b + kN);
        StoreAll(LoadAll(a) + real, a);
        StoreAll(LoadAll(a + kN) + imaginary, a + kN);
      }
    }
  }
  // Separates the transforms of the even and the odd samples, both doubled, and joins them.
  for (int64_t k = 0; k <= half; ++k) {
    const double* a = room + 2 * (k & (half - 1)) * kN;
    const double* b = room + 2 * ((half - k) & (half - 1)) * kN;
    const V odd_real = LoadAll(a + kN) + LoadAll(b + kN);
    const V odd_imaginary = LoadAll(b) - LoadAll(a);
    const V cosine = Splat<double>(t.cosine[k]);
    const V sine = Splat<double>(t.sine[k]);
    const V real = LoadAll(a) + LoadAll(b) + odd_real * cosine + odd_imaginary * sine;
    const V imaginary =
        LoadAll(a + kN) - LoadAll(b + kN) + odd_imaginary * cosine - odd_real * sine;
    HWY_ALIGN double power[kN];
    StoreAll((real * real + imaginary * imaginary) * Splat<double>(0.25), power);
    for (int64_t lane = 0; lane < frames; ++lane)
      out[lane * (half + 1) + k] = static_cast<float>(power[lane]);
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

int64_t PowerSpectrum::Bins(int64_t window_size) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window_size)) / 2) + 1;
}

PowerSpectrum::PowerSpectrum(int64_t window_size) {
  using std::numbers::pi;
  const int64_t half = tables_.half = Bins(window_size) - 1;
  for (int64_t i = 0; i < window_size; ++i) {
    tables_.window.push_back(
        0.5 - 0.5 * std::cos(2 * pi * static_cast<double>(i) / static_cast<double>(window_size)));
  }
  for (int64_t k = 0; k <= half; ++k) {
    const double angle = pi * static_cast<double>(k) / static_cast<double>(half);
    tables_.cosine.push_back(std::cos(angle));
    tables_.sine.push_back(std::sin(angle));
  }
  tables_.reversed.resize(half);
  for (int64_t i = 1; i < half; ++i)
    tables_.reversed[i] = (tables_.reversed[i / 2] + i % 2 * half) / 2;
}

void PowerSpectrum::Run(const float* samples, int64_t step, int64_t frame_stride, int64_t frames,
                        float* out) const {
  const int64_t lanes = VectorLanes<double>();
  const int64_t half = tables_.half;
  ParallelFor(CeilDiv(frames, lanes), 3.0 * static_cast<double>(frames * half),
              [&](int64_t begin, int64_t end) {
                auto* room = Scratch::OfThread().Get<double>(2 * half * lanes);
                for (int64_t first = begin * lanes; first < end * lanes; first += lanes) {
                  RUNNEL_DISPATCH(TransformFrames)(tables_, samples + first * frame_stride, step,
                                                   frame_stride, std::min(lanes, frames - first),
                                                   room, out + first * (half + 1));
                }
              });
}

}  // namespace runnel
#endif
