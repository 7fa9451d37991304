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

// Lines computed together, which share the input lines between them.
constexpr int kMostLines = kVectorRegisters / 16;

// Where some lines of one image's output start.
template <class T>
struct Lines {
  const Window& window;
  const T* image;
  const T* packed;
  T* out;
  const Epilogue<T>& epilogue;
  int64_t y;
  int64_t offset;  // Within `out`.
};

// Reads the pixels of one line of the input, for one vector of channels.
template <class T, bool kInside>
struct Reader {
  // Pixels in the padding are not read.
  HWY_INLINE bool Has(int64_t i) const {
    return kInside || static_cast<uint64_t>(first + i) < width;
  }

  int64_t first;
  uint64_t width;
  int64_t channels, lanes;
};

// Adds one input line to the output lines kFirst to kLast. Each pixel is loaded once for all that
// use it.
template <class T, int kSize, int kStride, int kFirst, int kLast, int kLines, bool kInside>
HWY_INLINE void AddLine(const Reader<T, kInside>& reader, const T* in, const T* weights,
                        Vec<T> (&sum)[kLines][kPixels]) {
  Vec<T> weight[kLines][kSize];
  RUNNEL_UNROLL
  for (int line = kFirst; line <= kLast; ++line) {
    RUNNEL_UNROLL
    for (int k = 0; k < kSize; ++k)
      weight[line][k] = LoadAll(weights + (k - line * kStride * kSize) * kLanes<T>);
  }
  RUNNEL_UNROLL
  for (int i = 0; i < (kPixels - 1) * kStride + kSize; ++i, in += reader.channels) {
    const Vec<T> value = reader.Has(i) ? LoadFirst(in, reader.lanes) : Splat<T>(0);
    RUNNEL_UNROLL
    for (int p = 0; p < kPixels; ++p) {
      const int k = i - p * kStride;
      RUNNEL_UNROLL
      for (int line = kFirst; line <= kLast; ++line) {
        if (k >= 0 && k < kSize) sum[line][p] = hn::MulAdd(value, weight[line][k], sum[line][p]);
      }
    }
  }
}

// The same for one output line, with any width, stride and dilation.
template <class T, bool kInside>
HWY_INLINE void AddAnyLine(const Reader<T, kInside>& reader, const WindowAxis& x, const T* in,
                           const T* weights, Vec<T> (&sum)[kPixels]) {
  for (int64_t k = 0; k < x.size; ++k) {
    const Vec<T> weight = LoadAll(weights + k * kLanes<T>);
    RUNNEL_UNROLL
    for (int p = 0; p < kPixels; ++p) {
      const int64_t i = p * x.stride + k * x.dilation;
      if (reader.Has(i))
        sum[p] = hn::MulAdd(LoadFirst(in + i * reader.channels, reader.lanes), weight, sum[p]);
    }
  }
}

// kSize is the filter's width, or 0 for any. kInside says that no tap falls in the padding at the
// sides.
template <class T, int kSize, int kStride, int kLines, bool kInside>
HWY_NOINLINE void ConvolvePixels(const Lines<T>& lines, int64_t x) {
  const Window w = lines.window;
  const Epilogue<T> epilogue = lines.epilogue;
  const int64_t channels = w.channels;
  const int64_t top = w.y.Start(lines.y);
  const int64_t height = w.y.size + (kLines - 1) * kStride;
  for (int64_t c = 0; c < channels; c += kLanes<T>) {
    const Reader<T, kInside> reader = {w.x.Start(x), static_cast<uint64_t>(w.x.input), channels,
                                       channels - c};
    Vec<T> sum[kLines][kPixels];
    RUNNEL_UNROLL
    for (int i = 0; i < kLines * kPixels; ++i) sum[i / kPixels][i % kPixels] = Splat<T>(0);
    for (int64_t ky = 0; ky < height; ++ky) {
      const int64_t y = top + ky * w.y.dilation;
      if (y < 0 || y >= w.y.input) continue;
      const T* in = lines.image + (y * w.x.input + reader.first) * channels + c;
      const T* weights = lines.packed + c * w.taps() + ky * w.x.size * kLanes<T>;
      if constexpr (kSize == 0) {
        AddAnyLine(reader, w.x, in, weights, sum[0]);
      } else if (kLines == 1 || ky < kStride) {
        AddLine<T, kSize, kStride, 0, 0>(reader, in, weights, sum);
      } else if (ky < w.y.size) {
        AddLine<T, kSize, kStride, 0, kLines - 1>(reader, in, weights, sum);
      } else {
        AddLine<T, kSize, kStride, kLines - 1, kLines - 1>(reader, in, weights, sum);
      }
    }
    const Finisher<T> finisher(epilogue, c, reader.lanes);
    RUNNEL_UNROLL
    for (int line = 0; line < kLines; ++line) {
      int64_t offset = lines.offset + (line * w.x.output + x) * channels + c;
      RUNNEL_UNROLL
      for (int p = 0; p < kPixels; ++p, offset += channels) {
        if (kInside || x + p < w.x.output) finisher.Store(sum[line][p], lines.out, offset);
      }
    }
  }
}

template <class T, int kSize, int kStride, int kLines = kSize == 0 ? 1 : kMostLines>
int ConvolveLinesOf(const Lines<T>& lines, int64_t most) {
  const Window& w = lines.window;
  if constexpr (kLines > 1) {
    if (most < kLines || w.y.stride != kStride || w.y.dilation != 1 || w.y.size < kStride)
      return ConvolveLinesOf<T, kSize, kStride, 1>(lines, most);
  }
  for (int64_t x = 0; x < w.x.output; x += kPixels) {
    const bool inside = w.x.Start(x) >= 0 && x + kPixels <= w.x.output &&
                        w.x.Start(x + kPixels - 1) + (w.x.size - 1) * w.x.dilation < w.x.input;
    inside ? ConvolvePixels<T, kSize, kStride, kLines, true>(lines, x)
           : ConvolvePixels<T, kSize, kStride, kLines, false>(lines, x);
  }
  return kLines;
}

// Computes one or more of the lines from `first`, short of `last`, and returns how many.
template <class T>
int ConvolveLines(const Window& w, const T* input, const T* packed, T* out,
                  const Epilogue<T>& epilogue, int64_t first, int64_t last) {
  const T* image = input + first / w.y.output * w.y.input * w.x.input * w.channels;
  const Lines<T> lines = {
      w, image, packed, out, epilogue, first % w.y.output, first * w.x.output * w.channels};
  const int64_t most = HWY_MIN(last - first, w.y.output - lines.y);
  if constexpr (std::is_same_v<T, float>) {
    const auto is = [&](int size, int stride) {
      return w.x.dilation == 1 && w.x.size == size && w.x.stride == stride;
    };
    if (is(3, 1)) return ConvolveLinesOf<T, 3, 1>(lines, most);
    if (is(3, 2)) return ConvolveLinesOf<T, 3, 2>(lines, most);
    if (is(5, 1)) return ConvolveLinesOf<T, 5, 1>(lines, most);
    if (is(5, 2)) return ConvolveLinesOf<T, 5, 2>(lines, most);
    if (is(7, 1)) return ConvolveLinesOf<T, 7, 1>(lines, most);
  }
  return ConvolveLinesOf<T, 0, 0>(lines, most);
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
bool DepthwiseConvolution<T>::Run(const T* input, const T* packed, T* out,
                                  const Epilogue<T>& epilogue, Scratch& /*scratch*/) const {
  const Window& w = window_;
  const auto convolve = RUNNEL_DISPATCH(ConvolveLines<T>);
  const double nanoseconds = 2 * ProductNanoseconds<T>(w.output_pixels(), w.taps(), w.channels);
  ParallelFor(w.batch * w.y.output, nanoseconds + epilogue.then_nanoseconds,
              [&](int64_t begin, int64_t end) {
                for (int64_t line = begin, count = 0; line < end; line += count) {
                  count = convolve(w, input, packed, out, epilogue, line, end);
                  if (epilogue.then)
                    epilogue.then({line * w.x.output, (line + count) * w.x.output, 0, w.channels});
                }
              });
  return true;
}

template class DepthwiseConvolution<float>;
template class DepthwiseConvolution<double>;

}  // namespace runnel
#endif
