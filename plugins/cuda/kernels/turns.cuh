// The turns of a recurrent network, in one kernel. A cluster takes kRowsEach rows of the batch, and
// each of its blocks kShare of the units, in every gate. Weights stay in registers.

inline Count FirstRow() { return blockIdx.x / kBlocks * kRowsEach; }

// The `index`th of the columns that this block owns, or -1.
template <int kColumns>
int OwnColumn(unsigned index) {
  const int unit = blockIdx.x % kBlocks * kShare + index % kShare;
  return index < kColumns / kUnits * kShare && unit < kUnits ? index / kShare * kUnits + unit : -1;
}

// It reads only its block's own units of what the other stages wrote.
template <int kColumns, class Chain>
struct MapStage {
  void Prepare(void* const*) {}

  void Run(const Arguments& a, void* const* at) const {
    constexpr int kOwn = kColumns / kUnits * kShare;
    SyncBlock();
    for (unsigned k = threadIdx.x; k < kRowsEach * kOwn; k += kThreads) {
      const Count row = FirstRow() + k / kOwn;
      const int column = OwnColumn<kColumns>(k % kOwn);
      if (row >= kRows || column < 0) continue;
      Chain chain;
      chain.Load(at, row * kColumns + column);
      chain.Finish(a, at, row * kColumns + column, {});
    }
  }
};

// Layout::kSlices neighbouring threads share a column's depth. Then each finishes one row.
template <int kColumns, class Chain, class Layout>
struct ProductStage {
  static constexpr int kSlices = Layout::kSlices, kWidth = Layout::kWidth;
  static constexpr int kPacks = CeilDiv(Layout::kDepth, kSlices* kWidth);

  static int DepthOf(int pack) { return (pack * kSlices + threadIdx.x % kSlices) * kWidth; }
  static bool Has(int pack) {
    return (pack + 1) * kSlices * kWidth <= Layout::kDepth || DepthOf(pack) < Layout::kDepth;
  }

  void Prepare(void* const* at) {
    const int column = OwnColumn<kColumns>(threadIdx.x / kSlices);
    UNROLL
    for (int k = 0; k < kPacks; ++k) {
      weights[k] = {};
      if (column >= 0 && Has(k))
        weights[k] = LoadPack<T, kWidth, Layout::kDepthStride>(
            at[1], DepthOf(k) * Layout::kDepthStride + column * Layout::kColumnStride);
    }
  }

  void Run(const Arguments& a, void* const* at) const {
    const int column = OwnColumn<kColumns>(threadIdx.x / kSlices), slice = threadIdx.x % kSlices;
    const Count own_row = FirstRow() + slice, i = own_row * kColumns + column;
    const bool finishes = column >= 0 && slice < kRowsEach && own_row < kRows;
    ArriveInCluster<true>();
    AwaitCluster();
    Chain chain;
    if (finishes) chain.Load(at, i);
    T own = 0;
    UNROLL
    for (int r = 0; r < kRowsEach; ++r) {
      const Index start = Smaller<Count>(FirstRow() + r, kRows - 1) * Layout::kRowStride;
      Pack<T, kWidth> sums = {};
      UNROLL
      for (int k = 0; k < kPacks; ++k) {
        if (!Has(k)) continue;
        const Pack<T, kWidth> x = LoadPack<T, kWidth>(at[0], start + DepthOf(k));
        UNROLL
        for (int lane = 0; lane < kWidth; ++lane)
          sums[lane] = fma(x[lane], weights[k][lane], sums[lane]);
      }
      UNROLL
      for (int lane = 1; lane < kWidth; ++lane) sums[0] += sums[lane];
      const T sum = JoinLanes<kSlices>(sums[0], Add());
      if (r == slice) own = sum;
    }
    if (finishes) chain.Finish(a, at, i, {own});
  }

  Pack<T, kWidth> weights[kPacks];
};

// Each turn has kOwnAddresses addresses.
template <class Turn>
void RunTurns(const Arguments& a) {
  void** addresses = reinterpret_cast<void**>(SharedMemory());
  for (int i = threadIdx.x; i < kAddresses; i += kThreads) addresses[i] = a.at[i];
  Turn turn;
  if (kWeightsAreConstant) turn.Prepare(a.at);
  Begin(a);
  if (!kWeightsAreConstant) turn.Prepare(a.at);
#pragma unroll 1
  for (int first = 0; first < kAddresses; first += kOwnAddresses) turn.Run(a, addresses + first);
}
