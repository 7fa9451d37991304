// A matrix product whose operands are found through Left::Find() and Right::Find(), which makes it
// a convolution too. It is built for latency: the blocks of a cluster divide one tile's depth, and
// add their sums in shared memory, in a fixed order.
//
// An operand has "lines", which are the rows of the left one and the columns of the right one.

// One step's share of an operand, in shared memory. The padding keeps a warp's reads on different
// banks.
template <class Side, int kLines, Count kAllLines>
struct Tile {
  static constexpr int kInner = Side::kDepthIsInner ? kStep : kLines;
  static constexpr int kOuter = Side::kDepthIsInner ? kLines : kStep;
  static constexpr int kStride = kInner + (Side::kDepthIsInner ? 4 : 8);
  static constexpr int kSize = kOuter * kStride;

  static constexpr int At(int line, int depth) {
    return Side::kDepthIsInner ? line * kStride + depth : depth * kStride + line;
  }

  void Fetch(int step) const {
    constexpr int kAcross = kInner / Side::kWidth, kChunks = kOuter * kAcross;
    UNROLL
    for (int first = 0; first < kChunks; first += kThreads) {
      const unsigned chunk = first + threadIdx.x;
      if (kChunks % kThreads != 0 && chunk >= kChunks) break;
      const unsigned outer =
          kThreads % kAcross == 0 ? first / kAcross + threadIdx.x / kAcross : chunk / kAcross;
      const unsigned inner =
          (kThreads % kAcross == 0 ? threadIdx.x : chunk) % kAcross * Side::kWidth;
      const Count line = first_line + (Side::kDepthIsInner ? outer : inner);
      const Count depth = first_depth + step * kStep + (Side::kDepthIsInner ? inner : outer);
      Index offset;
      const bool inside = Side::Find(batch, line, depth, offset) &
                          (kAllLines % kLines == 0 || line < kAllLines) &
                          (kDepth == kParts * kSteps * kStep || depth < kDepth);
      StartCopy<Side::kWidth * sizeof(T)>(Stage(step) + outer * kStride + inner,
                                          data + (inside ? offset : 0), inside);
    }
  }

  T* Stage(int step) const { return stages + unsigned(step) % kStages * kSize; }

  T* stages;
  const T* data;
  Count batch, first_line, first_depth;
};

using LeftTile = Tile<Left, kTileRows, kRows>;
using RightTile = Tile<Right, kTileColumns, kColumns>;

// A warp's part of the tile, in fragments of 16 x 8.
constexpr int kHigh = kTileRows / kWarpRows / 16, kWide = kTileColumns / kWarpColumns / 8;

// The tiles are given from the warp's first line and depth on.
template <class Number>
void AddEightDeep(Number (&sums)[kHigh][kWide][4], const T* left, const T* right) {
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  if constexpr (kTensorFloat && kSame<Number, float>) {
    left += LeftTile::At(g, t);
    right += RightTile::At(g, t);
    unsigned a[kHigh][4], b[kWide][2];
    UNROLL
    for (int i = 0; i < kHigh * 4; ++i)
      a[i / 4][i % 4] = ToTensorFloat(left[LeftTile::At(i / 4 * 16 + i % 2 * 8, i / 2 % 2 * 4)]);
    UNROLL
    for (int j = 0; j < kWide * 2; ++j)
      b[j / 2][j % 2] = ToTensorFloat(right[RightTile::At(j / 2 * 8, j % 2 * 4)]);
    UNROLL
    for (int k = 0; k < kHigh * kWide; ++k)
      AddTensorProduct(sums[k / kWide][k % kWide], a[k / kWide], b[k % kWide]);
  } else {
    left += LeftTile::At(g, 0);
    right += RightTile::At(2 * t, 0);
    UNROLL
    for (int k = 0; k < 8; ++k) {
      UNROLL
      for (int i = 0; i < kHigh * 2; ++i) {
        const T x = left[LeftTile::At(i * 8, k)];
        UNROLL
        for (int j = 0; j < kWide * 2; ++j) {
          T& sum = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
          sum = fma(x, right[RightTile::At(j / 2 * 8 + j % 2, k)], sum);
        }
      }
    }
  }
}

// Each block of the cluster finishes kShare rows of the tile, from a slice of sums for each block
// and each layer of warps.
constexpr int kShare = kTileRows / kParts, kSlices = kParts * kWarpLayers;
constexpr int kSumStride = kTileColumns + 8, kWidth = Chain::kWidth;
constexpr int kPacks = kShare * kTileColumns / kWidth, kPacksEach = CeilDiv(kPacks, kThreads);

inline void Run(const Arguments& a) {
  constexpr Count kAcross = CeilDiv(kColumns, kTileColumns), kDown = CeilDiv(kRows, kTileRows);
  const int part = blockIdx.x % kParts;
  const Count tile = blockIdx.x / kParts, batch = tile / (kAcross * kDown);
  T* memory = reinterpret_cast<T*>(SharedMemory());
  const Count first_depth = Count(part) * kSteps * kStep;
  const LeftTile left = {memory, static_cast<const T*>(a.at[0]), batch,
                         tile / kAcross % kDown * kTileRows, first_depth};
  const RightTile right = {memory + kStages * LeftTile::kSize, static_cast<const T*>(a.at[1]),
                           batch, tile % kAcross * kTileColumns, first_depth};
  // Other blocks write here while this one still multiplies, so only a lone block reuses the
  // stages.
  T* slices = kParts > 1 ? right.stages + kStages * RightTile::kSize : memory;
  if (kParts > 1) ArriveInCluster<false>();

  constexpr int kAhead = kStages == kSteps ? kSteps : kStages - 1;
  for (int step = 0; kRightIsConstant && step < kAhead; ++step) right.Fetch(step);
  Begin(a);
  for (int step = 0; step < kAhead; ++step) {
    if (!kRightIsConstant) right.Fetch(step);
    left.Fetch(step);
    EndGroupOfCopies();
  }

  // Calls visit(k, offset in a slice, offset in the output) for this thread's packs of the result.
  const auto for_each_pack = [&](auto visit) {
    constexpr int kUnrolled = kLoadsAhead ? kPacksEach : 2;
#pragma unroll kUnrolled
    for (int k = 0; k < kPacksEach; ++k) {
      const unsigned i = (k * kThreads + threadIdx.x) * kWidth, y = i / kTileColumns,
                     x = i % kTileColumns;
      const Count row = left.first_line + part * kShare + y, column = right.first_line + x;
      if (y < kShare && row < kRows && column < kColumns)
        visit(k, y * kSumStride + x, batch * kBatchStride + row * kRowStride + column);
    }
  };
  Chain chains[kLoadsAhead ? kPacksEach : 1];
  if (kLoadsAhead) for_each_pack([&](int k, int, Count i) { chains[k].Load(a.at, i); });

  const int warp = threadIdx.x / 32, layer = warp / (kWarpRows * kWarpColumns);
  const int top = warp / kWarpColumns % kWarpRows * kHigh * 16,
            side = warp % kWarpColumns * kWide * 8;
  T sums[kHigh][kWide][4] = {};
#pragma unroll 1
  for (int step = 0; step < kSteps; ++step) {
    AwaitCopies<kAhead - 1>();
    SyncBlock();
    if (kAhead < kSteps && step + kAhead < kSteps) {
      left.Fetch(step + kAhead);
      right.Fetch(step + kAhead);
    }
    EndGroupOfCopies();
    const T* own_left = left.Stage(step) + LeftTile::At(top, 8 * layer);
    const T* own_right = right.Stage(step) + RightTile::At(side, 8 * layer);
    UNROLL
    for (int depth = 0; depth < kStep; depth += 8 * kWarpLayers)
      AddEightDeep(sums, own_left + LeftTile::At(0, depth), own_right + RightTile::At(0, depth));
  }

  kParts > 1 ? AwaitCluster() : SyncBlock();
  UNROLL
  for (int i = 0; i < kHigh * 2; ++i) {
    const unsigned row = top + i * 8 + threadIdx.x % 32 / 4;
    T* to = slices + ((part * kWarpLayers + layer) * kShare + row % kShare) * kSumStride + side;
    if (kParts > 1) to = InBlock(to, row / kShare);
    UNROLL
    for (int j = 0; j < kWide; ++j) {
      const T* pair = sums[i / 2][j] + i % 2 * 2;
      StorePack(to, j * 8 + threadIdx.x % 4 * 2, Pack<T, 2>{{pair[0], pair[1]}});
    }
  }
  if (kParts > 1) ArriveInCluster<true>();
  kParts > 1 ? AwaitCluster() : SyncBlock();

  for_each_pack([&](int k, int place, Count i) {
    Chain& chain = chains[kLoadsAhead ? k : 0];
    if (!kLoadsAhead) chain.Load(a.at, i);
    Pack<T, kWidth> sum = LoadPack<T, kWidth>(slices, place);
    UNROLL
    for (int slice = 1; slice < kSlices; ++slice) {
      const Pack<T, kWidth> more = LoadPack<T, kWidth>(slices, slice * kShare * kSumStride + place);
      UNROLL
      for (int lane = 0; lane < kWidth; ++lane) sum[lane] += more[lane];
    }
    chain.Finish(a, a.at, i, sum);
  });
}
