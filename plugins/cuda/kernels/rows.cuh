// Functions of whole rows. kLanes threads share one.

enum { kSoftmax, kLogSoftmax, kNormalize };

constexpr int kWidth = Chain::kWidth;

inline void Run(const Arguments& a) {
  const Count row = ThreadInGrid() / kLanes;
  const Count first = threadIdx.x % kLanes * kWidth;
  const Count start = Smaller<Count>(row, kRows - 1) * kColumns;
  Begin(a);
  // Most rows have a pack for each thread at most, which then stays in registers.
  Chain chain;
  Pack<T, kWidth> held = {};
  if (first < kColumns) {
    held = LoadPack<T, kWidth>(a.at[0], start + first);
    chain.Load(a.at, start + first);
  }
  const auto for_each_pack = [&](auto visit) {
    if (first < kColumns) visit(first, held);
    for (Count column = first + kLanes * kWidth; column < kColumns; column += kLanes * kWidth)
      visit(column, LoadPack<T, kWidth>(a.at[0], start + column));
  };
  const auto join_row = [&](T result, auto term, auto join) {
    for_each_pack([&](Count, const Pack<T, kWidth>& x) {
      UNROLL
      for (int lane = 0; lane < kWidth; ++lane) result = join(result, term(x[lane]));
    });
    return JoinLanes<kLanes>(result, join);
  };
  const auto itself = [](T x) { return x; };

  T center, scale;
  if constexpr (kHow == kNormalize) {
    const T epsilon = *static_cast<const T*>(a.at[1]);
    center = join_row(0, itself, Add()) / kColumns;
    const T squares = join_row(0, [&](T x) { return (x - center) * (x - center); }, Add());
    scale = 1 / sqrt(squares / kColumns + epsilon);
  } else {
    center = join_row(-Infinity(), itself, [](T x, T y) { return Larger(x, y); });
    const T sum = join_row(0, [&](T x) { return exp(x - center); }, Add());
    scale = kHow == kSoftmax ? 1 / sum : log(sum);
  }
  if (row >= kRows) return;
  for_each_pack([&](Count column, Pack<T, kWidth> x) {
    UNROLL
    for (int lane = 0; lane < kWidth; ++lane) {
      const T centered = x[lane] - center;
      x[lane] = kHow == kLogSoftmax ? centered - scale
                                    : (kHow == kSoftmax ? exp(centered) : centered) * scale;
    }
    if (column != first) chain.Load(a.at, start + column);
    chain.Finish(a, a.at, start + column, x);
  });
}
