// A thread collects the gradient of one input element from the windows that hold it.

// The outputs [first, last) whose windows hold a position.
template <class Axis>
struct Holders {
  explicit Holders(Index input)
      : first(CeilDiv(Larger<Index>(0, input + Axis::before - Axis::size + 1), Axis::stride)),
        last(Smaller<Index>(Axis::output, (input + Axis::before) / Axis::stride + 1)) {}

  // How much of an output's window is not padding.
  static Index Extent(Index output) {
    const Index start = output * Axis::stride - Axis::before;
    return Smaller<Index>(Axis::input, start + Axis::size) - Larger<Index>(0, start);
  }

  Index first, last;
};

// Whether element i is the first maximum under the window of an output pixel.
inline bool Wins(const T* input, Count i, Count output) {
  const T own = input[i];
  for (int tap = 0; tap < kTaps; ++tap) {
    Index pixel;
    if (!FindPixel(output, tap, pixel)) continue;
    const Count other = pixel * kChannels + i % kChannels;
    if (!(other < i ? input[other] < own : input[other] <= own)) return false;
  }
  return own >= kLowest<T>;
}

inline void Run(const Arguments& a) {
  const Count i = ThreadInGrid(), pixel = i / kChannels;
  Begin(a);
  if (i >= kCount) return;
  const T* gradient = static_cast<const T*>(a.at[kOfMaximum ? 1 : 0]) + i % kChannels;
  const Holders<kZ> zs(pixel / (kY::input * kX::input) % kZ::input);
  const Holders<kY> ys(pixel / kX::input % kY::input);
  const Holders<kX> xs(pixel % kX::input);
  const Index image = pixel / (kZ::input * kY::input * kX::input);
  T sum = 0;
  for (Index z = zs.first; z < zs.last; ++z) {
    for (Index y = ys.first; y < ys.last; ++y) {
      for (Index x = xs.first; x < xs.last; ++x) {
        const Index output = ((image * kZ::output + z) * kY::output + y) * kX::output + x;
        if (!kOfMaximum) {
          sum += gradient[output * kChannels] / T(zs.Extent(z) * ys.Extent(y) * xs.Extent(x));
        } else if (Wins(static_cast<const T*>(a.at[0]), i, output)) {
          sum += gradient[output * kChannels];
        }
      }
    }
  }
  Chain chain;
  chain.Load(a.at, i);
  chain.Finish(a, a.at, i, {sum});
}
