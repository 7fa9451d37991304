// Gauss-Jordan elimination of kWide columns of a large matrix, by one cluster that holds them in
// registers. As in invert.cuh, rows stay where they are.
//
// The addresses are: the first of the columns; the pivots' rows, from the first and from that of
// the first column; and for each row the step at which it was the pivot, or -1.

struct Candidate {
  T row[kWide];
  unsigned key;
};

struct Memory {
  Candidate offered[2][kBlocks];  // By each block, for even and odd steps.
  Candidate own;
  unsigned keys[kThreads / 32];
};

// Larger for a larger pivot. Its first 17 bits find one within 2% of the largest, which is as
// stable.
inline unsigned KeyOf(T x, int row) {
  return (__double_as_longlong(fabs(static_cast<double>(x))) >> 46 << 15) + 0x7fff - row;
}

inline void Run(const Arguments& a) {
  const Count matrix = blockIdx.x / kBlocks;
  const int block = blockIdx.x % kBlocks, lane = threadIdx.x % 32;
  T* columns = static_cast<T*>(a.at[0]) + matrix * kSize * kSize;
  int* pivots = static_cast<int*>(a.at[2]) + matrix * kSize;
  int* steps = static_cast<int*>(a.at[3]) + matrix * kSize;
  const int first_step = static_cast<int*>(a.at[2]) - static_cast<int*>(a.at[1]);
  Memory& memory = *reinterpret_cast<Memory*>(SharedMemory());
  const auto row_of = [&](int r) -> int { return (r * kBlocks + block) * kThreads + threadIdx.x; };
  if (kBlocks > 1) ArriveInCluster<false>();
  Begin(a);

  Pack<T, kWide> x[kRowsEach] = {};
  T scales[kRowsEach];
  bool unused[kRowsEach];
  UNROLL
  for (int r = 0; r < kRowsEach; ++r) {
    scales[r] = 1;
    unused[r] = row_of(r) < kSize && steps[row_of(r)] < 0;
    if (row_of(r) < kSize)
      x[r] = LoadPack<T, kWide, kAligned ? kPacked : 1>(columns, Index(row_of(r)) * kSize);
  }
  if (kBlocks > 1) AwaitCluster();

  UNROLL
  for (int k = 0; k < kWide; ++k) {
    unsigned key = 0;
    UNROLL
    for (int r = 0; r < kRowsEach; ++r)
      key = Larger(key, unused[r] ? KeyOf(x[r][k], row_of(r)) : 0);
    const unsigned of_warp = LargestInWarp(key);
    if (lane == 0) memory.keys[threadIdx.x / 32] = of_warp;
    SyncBlock();
    const unsigned of_block = LargestInWarp(memory.keys[lane % (kThreads / 32)]);
    const bool offers = of_block == 0 ? threadIdx.x < 32 : of_warp == of_block;
    if (offers) {
      UNROLL
      for (int r = 0; r < kRowsEach; ++r) {
        if (row_of(r) != 0x7fff - (of_block & 0x7fff)) continue;
        UNROLL
        for (int j = 0; j < kWide; ++j) memory.own.row[j] = x[r][j];
      }
      SyncWarp();
      UNROLL
      for (int other = 0; other < kBlocks; ++other) {
        Candidate* to = &memory.offered[k % 2][block];
        if (kBlocks > 1) to = InBlock(to, other);
        if (lane < kWide) to->row[lane] = memory.own.row[lane];
        if (lane == 0) to->key = of_block;
      }
    }
    if (kBlocks > 1) offers ? ArriveInCluster<true>() : ArriveInCluster<false>();
    kBlocks > 1 ? AwaitCluster() : SyncBlock();

    const int pivot = 0x7fff - (LargestInWarp(memory.offered[k % 2][lane % kBlocks].key) & 0x7fff);
    const T* row = memory.offered[k % 2][pivot / kThreads % kBlocks].row;
    const T inverse = 1 / row[k];
    T factors[kRowsEach];
    UNROLL
    for (int r = 0; r < kRowsEach; ++r) {
      x[r][k] = factors[r] = -x[r][k] * inverse;
      if (row_of(r) != pivot) continue;
      if (!(fabs(row[k]) > 0)) Refuse(a);
      factors[r] = 0;
      x[r][k] = 1;
      scales[r] = inverse;
      unused[r] = false;
      pivots[k] = pivot;
      steps[pivot] = first_step + k;
    }
    UNROLL
    for (int j = 0; j < kWide; ++j) {
      UNROLL
      for (int r = 0; j != k && r < kRowsEach; ++r) x[r][j] = fma(factors[r], row[j], x[r][j]);
    }
  }

  UNROLL
  for (int r = 0; r < kRowsEach; ++r) {
    UNROLL
    for (int j = 0; j < kWide; ++j) x[r][j] *= scales[r];
    if (row_of(r) < kSize)
      StorePack<kAligned ? kPacked : 1>(columns, Index(row_of(r)) * kSize, x[r]);
  }
}
