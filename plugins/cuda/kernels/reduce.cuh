// Output i joins Element(at, i, j) for each j below kLength. With several parts, it is kParts
// outputs, each for a stretch of j. kLanes threads share an output; they are neighbours if its
// elements are.

enum { kSum, kProduct, kMax, kMin, kArgMax, kArgMin };

struct Partial {
  T value;
  Count position;  // For kArgMax and kArgMin. None has kLength.
};

inline Partial Join(Partial a, Partial b) {
  if (a.position == kLength || b.position == kLength) return a.position == kLength ? b : a;
  if (kHow == kSum) return {T(a.value + b.value), 0};
  if (kHow == kProduct) return {T(a.value * b.value), 0};
  if (kHow == kMax) return {Larger(a.value, b.value), 0};
  if (kHow == kMin) return {Smaller(a.value, b.value), 0};
  if (a.value == b.value) return a.position < b.position ? a : b;
  return (a.value > b.value) == (kHow == kArgMax) ? a : b;
}

inline void Run(const Arguments& a) {
  constexpr int kOutputsEach = kThreads / kLanes;
  constexpr int kSpacing = kLanesAdjoin ? 1 : kOutputsEach;
  constexpr Count kStretch = CeilDiv(kLength, kParts);
  const int lane = threadIdx.x / kSpacing % kLanes;
  const Count part = blockIdx.x % kParts;
  const Count i = Count(blockIdx.x / kParts) * kOutputsEach +
                  (kLanesAdjoin ? threadIdx.x / kLanes : threadIdx.x % kOutputsEach);
  Begin(a);
  Partial own = {0, kLength};
  if (i < kOutputs) {
    const Count end = Smaller<Count>(kLength, (part + 1) * kStretch);
#pragma unroll 8
    for (Count j = part * kStretch + lane; j < end; j += kLanes) {
      const T x = Element(a.at, i, j);
      // Neither a NaN nor the infinity on the wrong side wins over the first element.
      const bool loses = kIsFloat<T> && !((kHow == kArgMax ? x : -x) > -Infinity());
      if (kHow < kArgMax || !loses) own = Join(own, {x, j});
    }
  }
  Partial* all = reinterpret_cast<Partial*>(SharedMemory()) + threadIdx.x;
  UNROLL
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    if (lane >= distance && lane < 2 * distance) *all = own;
    SyncBlock();
    if (lane < distance) own = Join(own, all[distance * kSpacing]);
  }
  if (lane > 0 || i >= kOutputs) return;
  using Result = Chain::Result;
  Chain chain;
  chain.Load(a.at, i * kParts + part);
  chain.Finish(a, a.at, i * kParts + part,
               {kHow < kArgMax ? Result(own.value) : Result(own.position % kLength)});
}
