// The turns of a recurrent network, in one kernel. A cluster takes kRowsEach rows of the batch, and
// each of its blocks kShare of the units, in every gate. Weights stay in registers.
//
// What a turn makes is stored twice: in its array, and in a frame in the block's shared memory,
// where this turn and the next read it. With three frames, none is reused while another block reads
// it.

constexpr int kFrames = 3;

struct Memory {
  void* near[kAddresses];  // In a frame, where there is one.
  void* far[kAddresses];
  alignas(16) char frames[kFrames][kFrameBytes];
  alignas(16) T rows[kRowsEach * kDeepest];  // A product's left operand, gathered from the blocks.
};

inline Memory& Own() { return *reinterpret_cast<Memory*>(SharedMemory()); }

inline Count FirstRow() { return blockIdx.x / kBlocks * kRowsEach; }

// The `index`th of the columns that this block owns, or -1.
template <int kColumns>
int OwnColumn(unsigned index) {
  const int unit = blockIdx.x % kBlocks * kShare + index % kShare;
  return index < kColumns / kUnits * kShare && unit < kUnits ? index / kShare * kUnits + unit : -1;
}

template <class Chain>
void FinishTwice(const Chain& chain, const Arguments& a, int first, Count i,
                 const Pack<typename Chain::Result, 1>& result) {
  chain.Finish(a, Own().near + first, i, result);
  chain.Finish(a, Own().far + first, i, result);
}

// It reads only its block's own units of what the other stages wrote. A stage's addresses start at
// `first`.
template <int kColumns, class Chain>
struct MapStage {
  void Prepare(void* const*) {}

  void Run(const Arguments& a, int first) const {
    constexpr int kOwn = kColumns / kUnits * kShare;
    SyncBlock();
    for (unsigned base = 0; base < kRowsEach * kOwn; base += kThreads) {
      const Count k = base + threadIdx.x, row = FirstRow() + k / kOwn;
      const int column = OwnColumn<kColumns>(k % kOwn);
      if (k >= kRowsEach * kOwn || row >= kRows || column < 0) continue;
      Chain chain;
      chain.Load(Own().near + first, row * kColumns + column);
      FinishTwice(chain, a, first, row * kColumns + column, {});
    }
  }
};

// Layout::kSlices neighbouring threads share a column's depth. Then each finishes one row.
template <int kColumns, class Chain, class Layout>
struct ProductStage {
  static constexpr int kSlices = Layout::kSlices, kWidth = 16 / sizeof(T);
  static constexpr int kPacks = CeilDiv(Layout::kDepth, kSlices* kWidth),
                       kPadded = kPacks * kSlices * kWidth;

  static int DepthOf(int pack) { return (pack * kSlices + threadIdx.x % kSlices) * kWidth; }

  void Prepare(void* const* at) {
    const int column = OwnColumn<kColumns>(threadIdx.x / kSlices);
    const T* all = static_cast<const T*>(at[1]) + column * Layout::kColumnStride;
    UNROLL
    for (int k = 0; k < kPacks * kWidth; ++k) {
      const int depth = DepthOf(k / kWidth) + k % kWidth;
      weights[k / kWidth][k % kWidth] =
          column >= 0 && depth < Layout::kDepth ? all[depth * Layout::kDepthStride] : 0;
    }
  }

  static void GatherRows(const T* left) {
    for (unsigned base = 0; base < kRowsEach * kPadded; base += kThreads) {
      const Count k = base + threadIdx.x, row = FirstRow() + k / kPadded, depth = k % kPadded;
      if (k >= kRowsEach * kPadded) break;
      const T* from = left + row * Layout::kRowStride + depth;
      const char* place = reinterpret_cast<const char*>(from);
      if (place >= Own().frames[0] && place < Own().frames[kFrames - 1] + kFrameBytes)
        from = InBlock(from, (Layout::kFirstColumn + depth) % kUnits / kShare);
      Own().rows[k] = row < kRows && depth < Layout::kDepth ? *from : 0;
    }
    SyncBlock();
  }

  void Run(const Arguments& a, int first) const {
    const int column = OwnColumn<kColumns>(threadIdx.x / kSlices), slice = threadIdx.x % kSlices;
    const Count own_row = FirstRow() + slice, i = own_row * kColumns + column;
    const bool finishes = column >= 0 && slice < kRowsEach && own_row < kRows;
    PublishSharedMemory();
    ArriveInCluster<false>();
    SyncBlock();
    Chain chain;
    if (finishes) chain.Load(Own().near + first, i);
    const T* left = static_cast<const T*>(Own().near[first]);
    AwaitCluster();
    GatherRows(left);
    T own = 0;
    UNROLL
    for (int row = 0; row < kRowsEach; ++row) {
      Pack<T, kWidth> sums = {};
      UNROLL
      for (int k = 0; k < kPacks; ++k) {
        const Pack<T, kWidth> x = LoadPack<T, kWidth>(Own().rows, row * kPadded + DepthOf(k));
        UNROLL
        for (int lane = 0; lane < kWidth; ++lane)
          sums[lane] = fma(x[lane], weights[k][lane], sums[lane]);
      }
      UNROLL
      for (int lane = 1; lane < kWidth; ++lane) sums[0] += sums[lane];
      const T sum = JoinLanes<kSlices>(sums[0], Add());
      if (row == slice) own = sum;
    }
    if (finishes) FinishTwice(chain, a, first, i, {own});
  }

  Pack<T, kWidth> weights[kPacks];
};

// Where one of a turn's kOwnAddresses operands is in the frame of `age` turns ago. An age of -1
// means that it is in none.
struct Place {
  int age, offset, row_bytes;
};

template <class Turn>
void RunTurns(const Arguments& a) {
  for (int i = threadIdx.x; i < kAddresses; i += kThreads) {
    const Place place = Turn::PlaceOf(i % kOwnAddresses);
    const int made_in = i / kOwnAddresses - place.age;
    Own().near[i] = Own().far[i] = a.at[i];
    if (place.age >= 0 && made_in >= 0)
      Own().near[i] = Own().frames[made_in % kFrames] + place.offset -
                      static_cast<long long>(FirstRow()) * place.row_bytes;
  }
  Turn turn;
  if (kWeightsAreConstant) turn.Prepare(a.at);
  Begin(a);
  if (!kWeightsAreConstant) turn.Prepare(a.at);
#pragma unroll 1
  for (int first = 0; first < kAddresses; first += kOwnAddresses) turn.Run(a, first);
  // A block must not end while another reads its memory.
  ArriveInCluster<false>();
  AwaitCluster();
}
