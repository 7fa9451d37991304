#include "kernels/spectrum.h"

#include <bit>

#include "core/buffer.h"
#include "core/shape.h"
#include "core/thread_pool.h"
#include "kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/spectrum.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

void TransformFrames(const Fourier<double>& fourier, const std::vector<double>& window,
                     int64_t bins, const float* samples, int64_t step, int64_t frame_stride,
                     int64_t frames, double* room, float* out) {
  constexpr int64_t kN = kLanes<double>;
  int64_t starts[kN];
  for (int64_t lane = 0; lane < kN; ++lane) starts[lane] = HWY_MIN(lane, frames - 1) * frame_stride;
  for (int64_t i = 0; i < std::ssize(window); ++i) {
    RUNNEL_UNROLL
    for (int64_t lane = 0; lane < kN; ++lane)
      room[i * kN + lane] = samples[starts[lane] + i * step] * window[i];
  }
  for (int64_t i = std::ssize(window); i < 2 * (bins - 1); ++i)
    StoreAll(Splat<double>(0), room + i * kN);
  const double* spectrum = fourier.InLanes(false, room, room + fourier.buffer_size());
  for (int64_t k = 0; k < bins; ++k) {
    const Vec<double> real = LoadAll(spectrum + 2 * k * kN);
    const Vec<double> imaginary = LoadAll(spectrum + (2 * k + 1) * kN);
    HWY_ALIGN double power[kN];
    StoreAll(real * real + imaginary * imaginary, power);
    for (int64_t lane = 0; lane < frames; ++lane)
      out[lane * bins + k] = static_cast<float>(power[lane]);
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

int64_t PowerSpectrum::Bins(int64_t window_size) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window_size)) / 2) + 1;
}

PowerSpectrum::PowerSpectrum(int64_t window_size)
    : bins_(Bins(window_size)), fourier_(2 * (bins_ - 1), true) {
  for (int64_t i = 0; i < window_size; ++i)
    window_.push_back(0.5 - 0.5 * RootOfUnity(i, window_size).real());
}

void PowerSpectrum::Run(const float* samples, int64_t step, int64_t frame_stride, int64_t frames,
                        float* out) const {
  const int64_t lanes = VectorLanes<double>();
  ParallelFor(CeilDiv(frames, lanes), 3.0 * static_cast<double>(frames * bins_),
              [&](int64_t begin, int64_t end) {
                auto* room = Scratch::OfThread().Get<double>(2 * fourier_.buffer_size());
                for (int64_t first = begin * lanes; first < end * lanes; first += lanes) {
                  RUNNEL_DISPATCH(TransformFrames)(
                      fourier_, window_, bins_, samples + first * frame_stride, step, frame_stride,
                      std::min(lanes, frames - first), room, out + first * bins_);
                }
              });
}

}  // namespace runnel
#endif
