// Windows that keep to one channel. A thread has some neighbouring channels of one output pixel.

enum { kDepthwise, kMaxPool, kAvgPool };

constexpr int kWidth = Chain::kWidth;

inline void Run(const Arguments& a) {
  const Count i = ThreadInGrid() * kWidth;
  const Count channel = i % kChannels;
  Begin(a);
  if (i >= kCount) return;
  Chain chain;
  chain.Load(a.at, i);
  Pack<T, kWidth> result;
  UNROLL
  for (int lane = 0; lane < kWidth; ++lane) result[lane] = kHow == kMaxPool ? kLowest<T> : 0;
  int count = 0;
  constexpr int kUnrolled = kTaps <= 25 ? kTaps : kX::size <= 11 ? kX::size : 4;
#pragma unroll kUnrolled
  for (int tap = 0; tap < kTaps; ++tap) {
    Index pixel;
    const bool inside = FindPixel(i / kChannels, tap, pixel);
    count += inside;
    // Loading whatever the outcome lets all the taps' loads be under way at once.
    const auto x = LoadPack<T, kWidth>(a.at[0], (inside ? pixel : 0) * kChannels + channel);
    Pack<T, kWidth> weight;
    if (kHow == kDepthwise) weight = LoadPack<T, kWidth>(a.at[1], tap * kChannels + channel);
    UNROLL
    for (int lane = 0; lane < kWidth; ++lane) {
      T& y = result[lane];
      const T next = kHow == kDepthwise ? fma(x[lane], weight[lane], y)
                     : kHow == kMaxPool ? Larger(x[lane], y)
                                        : x[lane] + y;
      y = inside ? next : y;
    }
  }
  UNROLL
  for (int lane = 0; kHow == kAvgPool && lane < kWidth; ++lane) result[lane] /= count;
  chain.Finish(a, a.at, i, result);
}
