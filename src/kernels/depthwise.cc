#include "kernels/depthwise.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/conceal.h"
#include "kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// The epilogue takes four.
constexpr int kFreeRegisters = kVectorRegisters - 4;

// Some lines of one image's output, and some of their channels.
template <class T>
struct Lines {
  const Window& window;
  const T* image;
  const T* zeros;
  const T* packed;
  T* out;
  const Epilogue<T>& epilogue;
  int64_t y;
  int64_t offset;       // Within `out`.
  int64_t left, right;  // Channels.
};

// The unfinished outputs of a square filter that slides along kLines lines, for one vector of
// channels. They form a ring, so that no sum moves from register to register.
template <class T, int kSize, int kStride, int kLines>
class OpenSums {
 public:
  static constexpr int kCount = (kSize + kStride - 1) / kStride;
  static constexpr int kHeight = (kLines - 1) * kStride + kSize;

  HWY_INLINE explicit OpenSums(const T* weights) : weights_(weights) {
    RUNNEL_UNROLL
    for (int i = 0; i < kSize * kSize && kHoldsWeights; ++i)
      held_[i] = LoadAll(weights + i * kLanes<T>);
    RUNNEL_UNROLL
    for (int i = 0; i < kCount * kLines; ++i) sums_[i / kLines][i % kLines] = Splat<T>(0);
  }

  // Adds the column of the input that is tap `phase` of the newest output. Its elements come from
  // load(y), each as late as possible, to spare registers.
  template <class Load>
  HWY_INLINE void Add(const Load& load, int newest, int phase) {
    Vec<T> column[kHeight];
    RUNNEL_UNROLL
    for (int ky = 0; ky < kSize; ++ky) {
      RUNNEL_UNROLL
      for (int line = 0; line < kLines; ++line) {
        if (ky < kStride || line == kLines - 1)
          column[line * kStride + ky] = load(line * kStride + ky);
      }
      RUNNEL_UNROLL
      for (int kx = phase; kx < kSize; kx += kStride) {
        const int tap = ky * kSize + kx;
        const Vec<T> weight = kHoldsWeights ? held_[tap] : LoadAll(weights_ + tap * kLanes<T>);
        RUNNEL_UNROLL
        for (int line = 0; line < kLines; ++line) {
          Vec<T>& sum = sums_[(newest + kCount - kx / kStride) % kCount][line];
          sum = hn::MulAdd(column[line * kStride + ky], weight, sum);
        }
      }
    }
  }

  HWY_INLINE Vec<T> TakeOldest(int newest, int line) {
    const Vec<T> sum = sums_[(newest + 1) % kCount][line];
    sums_[(newest + 1) % kCount][line] = Splat<T>(0);
    return sum;
  }

 private:
  static constexpr bool kHoldsWeights = kSize * kSize + kCount * kLines + kHeight <= kFreeRegisters;

  const T* weights_;
  Vec<T> held_[kSize * kSize];
  Vec<T> sums_[kCount][kLines];
};

// For the channels [left, right), which are whole vectors or less than one. Each column of the
// input is loaded once. There must be no residual.
template <class T, int kSize, int kStride, int kLines, bool kWhole>
HWY_NOINLINE void Slide(const Lines<T>& lines, int64_t left, int64_t right) {
  using Sums = OpenSums<T, kSize, kStride, kLines>;
  const Window& w = lines.window;
  const int64_t channels = w.channels;
  const int64_t lanes = kWhole ? kLanes<T> : (right - left) % kLanes<T>;
  const int64_t in_line = w.x.input * channels;
  const int64_t out_line = w.x.output * channels;
  const T* in[Sums::kHeight];
  RUNNEL_UNROLL
  for (int i = 0; i < Sums::kHeight; ++i) {
    const int64_t y = w.y.Start(lines.y) + i;
    in[i] = y < 0 || y >= w.y.input ? lines.zeros : lines.image + y * in_line;
  }
  const Epilogue<T>& e = lines.epilogue;
  for (int64_t c = left; c < right; c += kLanes<T>) {
    const T* weights = lines.packed + c * kSize * kSize;
    Conceal(weights);
    Sums sums(weights);
    const Finisher<T> finisher({e.scale, e.bias, nullptr, e.low, e.high}, c, lanes);
    T* const out = lines.out + lines.offset + c;
    int64_t from = c - w.x.before * channels;
    for (int64_t to = (1 - Sums::kCount) * channels; to < out_line;) {
      RUNNEL_UNROLL
      for (int newest = 0; newest < Sums::kCount; ++newest) {
        RUNNEL_UNROLL
        for (int phase = 0; phase < kStride; ++phase, from += channels) {
          Conceal(from);
          if (HWY_UNLIKELY(static_cast<uint64_t>(from) >= static_cast<uint64_t>(in_line))) continue;
          sums.Add(
              [&](int y) RUNNEL_LAMBDA {
                return kWhole ? LoadAll(in[y] + from) : LoadFirst(in[y] + from, lanes);
              },
              newest, phase);
        }
        int64_t offset = to;
        RUNNEL_UNROLL
        for (int line = 0; line < kLines; ++line, offset += out_line) {
          Conceal(offset);
          const Vec<T> sum = sums.TakeOldest(newest, line);
          if (HWY_LIKELY(to >= 0)) finisher.Store(sum, out, offset);
        }
        to += channels;
        if (to >= out_line) break;
      }
    }
  }
}

// The most lines whose sums fit in registers beside their inputs and a weight. More than four would
// run out of pointer registers.
constexpr int MostLines(int size, int stride) {
  const int open = (size + stride - 1) / stride;
  return std::clamp((kFreeRegisters - 1) / (open + stride), 1, 4);
}

template <class T, int kSize, int kStride, int kLines = MostLines(kSize, kStride)>
int SlideLines(const Lines<T>& lines, int64_t most) {
  if constexpr (kLines > 1) {
    // Even groups: six lines are twice three.
    if (most <= CeilDiv(most, kLines) * (kLines - 1))
      return SlideLines<T, kSize, kStride, kLines - 1>(lines, most);
  }
  const int64_t whole = lines.right / kLanes<T> * kLanes<T>;
  Slide<T, kSize, kStride, kLines, true>(lines, lines.left, whole);
  if (whole < lines.right) Slide<T, kSize, kStride, kLines, false>(lines, whole, lines.right);
  return kLines;
}

// Neighbouring outputs computed together: enough sums to hide the latency of a multiply-add.
constexpr int kPixels = 8;

// For any filter, stride and dilation. kInside says that no tap falls in the padding at the sides.
template <class T, bool kInside>
HWY_NOINLINE void ConvolvePixels(const Lines<T>& lines, int64_t x) {
  const Window w = lines.window;
  const int64_t channels = w.channels;
  for (int64_t c = lines.left; c < lines.right; c += kLanes<T>) {
    Vec<T> sum[kPixels];
    RUNNEL_UNROLL
    for (int p = 0; p < kPixels; ++p) sum[p] = Splat<T>(0);
    for (int64_t ky = 0; ky < w.y.size; ++ky) {
      const int64_t y = w.y.Start(lines.y) + ky * w.y.dilation;
      if (y < 0 || y >= w.y.input) continue;
      const T* in = lines.image + y * w.x.input * channels + c;
      const T* weights = lines.packed + c * w.taps() + ky * w.x.size * kLanes<T>;
      for (int64_t kx = 0; kx < w.x.size; ++kx) {
        const Vec<T> weight = LoadAll(weights + kx * kLanes<T>);
        RUNNEL_UNROLL
        for (int p = 0; p < kPixels; ++p) {
          const int64_t i = w.x.Start(x + p) + kx * w.x.dilation;
          if (kInside || static_cast<uint64_t>(i) < static_cast<uint64_t>(w.x.input))
            sum[p] = hn::MulAdd(LoadFirst(in + i * channels, channels - c), weight, sum[p]);
        }
      }
    }
    const Finisher<T> finisher(lines.epilogue, c, channels - c);
    RUNNEL_UNROLL
    for (int p = 0; p < kPixels; ++p) {
      if (kInside || x + p < w.x.output)
        finisher.Store(sum[p], lines.out, lines.offset + (x + p) * channels + c);
    }
  }
}

// Computes one or more of the region's lines, from its first, and returns how many.
template <class T>
int ConvolveLines(const Window& w, const T* input, const T* zeros, const T* packed, T* out,
                  const Epilogue<T>& epilogue, const Region& region) {
  const T* image = input + region.top / w.y.output * w.y.input * w.x.input * w.channels;
  const Lines<T> lines = {w,
                          image,
                          zeros,
                          packed,
                          out,
                          epilogue,
                          region.top % w.y.output,
                          region.top * w.x.output * w.channels,
                          region.left,
                          region.right};
  if constexpr (std::is_same_v<T, float>) {
    const int64_t most = HWY_MIN(region.bottom - region.top, w.y.output - lines.y);
    const auto is = [&](int size, int stride) {
      return !epilogue.residual &&
             std::ranges::all_of(std::array{&w.y, &w.x}, [&](const WindowAxis* axis) {
               return axis->dilation == 1 && axis->size == size && axis->stride == stride;
             });
    };
    if (is(3, 1)) return SlideLines<T, 3, 1>(lines, most);
    if (is(3, 2)) return SlideLines<T, 3, 2>(lines, most);
    if (is(5, 1)) return SlideLines<T, 5, 1>(lines, most);
    if (is(5, 2)) return SlideLines<T, 5, 2>(lines, most);
    if (is(7, 1)) return SlideLines<T, 7, 1>(lines, most);
  }
  for (int64_t x = 0; x < w.x.output; x += kPixels) {
    const bool inside = w.x.Start(x) >= 0 && x + kPixels <= w.x.output &&
                        w.x.Start(x + kPixels - 1) + (w.x.size - 1) * w.x.dilation < w.x.input;
    inside ? ConvolvePixels<T, true>(lines, x) : ConvolvePixels<T, false>(lines, x);
  }
  return 1;
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
DepthwiseConvolution<T>::DepthwiseConvolution(const Window& window)
    : window_(window), zeros_(window.y.Pads() ? window.x.input * window.channels : 0) {}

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
bool DepthwiseConvolution<T>::Run(const T* input, const PackedFilter<T>& filter, T* out,
                                  const Epilogue<T>& epilogue, Scratch& /*scratch*/) const {
  const Window& w = window_;
  const auto convolve = RUNNEL_DISPATCH(ConvolveLines<T>);
  const auto run = [&](Region region) {
    while (region.top < region.bottom) {
      const int64_t top = region.top;
      region.top += convolve(w, input, zeros_.data(), filter.data, out, epilogue, region);
      if (epilogue.then)
        epilogue.then({top * w.x.output, region.top * w.x.output, region.left, region.right});
    }
  };
  const int64_t lines = w.batch * w.y.output;
  const int64_t lanes = VectorLanes<T>();
  const double nanoseconds = 2 * ProductNanoseconds<T>(w.output_pixels(), w.taps(), w.channels) +
                             epilogue.then_nanoseconds;
  // Each thread takes the part of the input that a product would have left in its cache.
  if (DividesRows(w.batch * w.y.input * w.x.input, w.channels, ThreadsFor(nanoseconds))) {
    ParallelFor(
        lines, nanoseconds, [&](int64_t begin, int64_t end) { run({begin, end, 0, w.channels}); },
        4);
  } else {
    ParallelFor(CeilDiv(w.channels, lanes), nanoseconds, [&](int64_t begin, int64_t end) {
      run({0, lines, begin * lanes, std::min(w.channels, end * lanes)});
    });
  }
  return true;
}

template class DepthwiseConvolution<float>;
template class DepthwiseConvolution<double>;

}  // namespace runnel
#endif
