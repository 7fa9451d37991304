#include "kernels/depthwise.h"

#include "core/thread_pool.h"
#include "kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// Neighbouring outputs computed together: enough sums to hide the latency of a multiply-add, and a
// divisor of the usual widths (7, 14, 28, 56, 112).
constexpr int kPixels = 7;

// One line of the output.
template <class T>
struct Line {
  const Window& window;
  const T* image;
  const T* packed;
  T* out;
  const Epilogue<T>& epilogue;
  int64_t y;
  int64_t offset;  // Of the line within `out`.
};

// kSize is the filter's width, or 0 for any width, stride and dilation. With a fixed width, each
// input is loaded once for all the outputs that use it. kInside says that no tap falls in the
// padding.
template <class T, int kSize, int kStride, bool kInside>
HWY_NOINLINE void ConvolvePixels(const Line<T>& line, int64_t x) {
  const Window& w = line.window;
  const int64_t channels = w.channels;
  const int64_t first_x = w.x.Start(x);
  const int64_t first_y = w.y.Start(line.y);
  const auto width = static_cast<uint64_t>(w.x.input);
  for (int64_t c = 0; c < channels; c += kLanes<T>) {
    const int64_t lanes = channels - c;
    Vec<T> sum[kPixels];
    RUNNEL_UNROLL
    for (int p = 0; p < kPixels; ++p) sum[p] = Splat<T>(0);
    for (int64_t ky = 0; ky < w.y.size; ++ky) {
      const int64_t y = first_y + ky * w.y.dilation;
      if (y < 0 || y >= w.y.input) continue;
      const T* in = line.image + (y * w.x.input + first_x) * channels + c;
      const T* weights = line.packed + c * w.taps() + ky * w.x.size * kLanes<T>;
      if constexpr (kSize > 0) {
        Vec<T> weight[kSize];
        RUNNEL_UNROLL
        for (int k = 0; k < kSize; ++k) weight[k] = LoadAll(weights + k * kLanes<T>);
        RUNNEL_UNROLL
        for (int i = 0; i < (kPixels - 1) * kStride + kSize; ++i, in += channels) {
          if (!kInside && static_cast<uint64_t>(first_x + i) >= width) continue;
          const Vec<T> value = LoadFirst(in, lanes);
          RUNNEL_UNROLL
          for (int p = 0; p < kPixels; ++p) {
            const int k = i - p * kStride;
            if (k >= 0 && k < kSize) sum[p] = hn::MulAdd(value, weight[k], sum[p]);
          }
        }
      } else {
        for (int64_t k = 0; k < w.x.size; ++k) {
          const Vec<T> weight = LoadAll(weights + k * kLanes<T>);
          RUNNEL_UNROLL
          for (int p = 0; p < kPixels; ++p) {
            const int64_t i = p * w.x.stride + k * w.x.dilation;
            if (!kInside && static_cast<uint64_t>(first_x + i) >= width) continue;
            sum[p] = hn::MulAdd(LoadFirst(in + i * channels, lanes), weight, sum[p]);
          }
        }
      }
    }
    const Finisher<T> finisher(line.epilogue, c, lanes);
    RUNNEL_UNROLL
    for (int p = 0; p < kPixels; ++p) {
      if (kInside || x + p < w.x.output)
        finisher.Store(sum[p], line.out, line.offset + (x + p) * channels + c);
    }
  }
}

template <class T, int kSize, int kStride>
void ConvolveLineOf(const Line<T>& line) {
  const WindowAxis& axis = line.window.x;
  for (int64_t x = 0; x < axis.output; x += kPixels) {
    const bool inside = axis.Start(x) >= 0 && x + kPixels <= axis.output &&
                        axis.Start(x + kPixels - 1) + (axis.size - 1) * axis.dilation < axis.input;
    inside ? ConvolvePixels<T, kSize, kStride, true>(line, x)
           : ConvolvePixels<T, kSize, kStride, false>(line, x);
  }
}

template <class T>
void ConvolveLine(const Window& w, const T* input, const T* packed, T* out,
                  const Epilogue<T>& epilogue, int64_t index) {
  const T* image = input + index / w.y.output * w.y.input * w.x.input * w.channels;
  const Line<T> line = {
      w, image, packed, out, epilogue, index % w.y.output, index * w.x.output * w.channels};
  if (std::is_same_v<T, float> && w.x.dilation == 1) {
    if (w.x.size == 3 && w.x.stride == 1) return ConvolveLineOf<T, 3, 1>(line);
    if (w.x.size == 3 && w.x.stride == 2) return ConvolveLineOf<T, 3, 2>(line);
    if (w.x.size == 5 && w.x.stride == 1) return ConvolveLineOf<T, 5, 1>(line);
    if (w.x.size == 5 && w.x.stride == 2) return ConvolveLineOf<T, 5, 2>(line);
    if (w.x.size == 7 && w.x.stride == 1) return ConvolveLineOf<T, 7, 1>(line);
  }
  ConvolveLineOf<T, 0, 0>(line);
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
int64_t DepthwiseConvolution<T>::PackedSize() const {
  return window_.taps() * RoundUp(window_.channels, VectorLanes<T>());
}

// All the taps of one vector of channels lie together.
template <class T>
void DepthwiseConvolution<T>::Pack(const T* filter, T* packed) const {
  PanelLayout<T> layout(window_.taps(), window_.channels);
  layout.width = VectorLanes<T>();
  layout.count = CeilDiv(layout.columns, layout.width);
  layout.Pack(filter, window_.channels, 1, packed);
}

template <class T>
void DepthwiseConvolution<T>::Run(const T* input, const T* packed, T* out,
                                  const Epilogue<T>& epilogue, Scratch& /*scratch*/) const {
  const Window& w = window_;
  const auto convolve = RUNNEL_DISPATCH(ConvolveLine<T>);
  const double nanoseconds = 2 * ProductNanoseconds<T>(w.output_pixels(), w.taps(), w.channels);
  ParallelFor(w.batch * w.y.output, nanoseconds + epilogue.then_nanoseconds,
              [&](int64_t begin, int64_t end) {
                for (int64_t line = begin; line < end; ++line) {
                  convolve(w, input, packed, out, epilogue, line);
                  if (epilogue.then)
                    epilogue.then({line * w.x.output, (line + 1) * w.x.output, 0, w.channels});
                }
              });
}

template class DepthwiseConvolution<float>;
template class DepthwiseConvolution<double>;

}  // namespace runnel
#endif
