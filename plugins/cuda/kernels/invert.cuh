// Gauss-Jordan elimination of small matrices in registers. A block brings its matrices in and out
// through shared memory, so that its accesses are contiguous. With kPositive, it reads lower
// triangles and needs no pivoting.

constexpr int kMatricesEach = kThreads / kLanes;
// Odd, so that threads which read the same place of their own row or matrix meet no conflicts.
constexpr int kRowStride = kLanes > 1 ? kSize | 1 : kSize, kMatrixStride = kSize * kRowStride | 1;

inline T Element(const T* matrix, int row, int column) {
  return kPositive && column > row ? matrix[column * kRowStride + row]
                                   : matrix[row * kRowStride + column];
}

inline bool IsPivot(T x) { return (kPositive ? x : fabs(x)) > 0; }

inline void SwapIf(bool swaps, T& a, T& b) {
  const T first = a;
  a = swaps ? b : a;
  b = swaps ? first : b;
}

// A thread has a whole matrix. Registers cannot be indexed, so rows are swapped by selection.
template <int kN>
bool InvertAlone(T* matrix) {
  T a[kN][kN];
  int pivots[kN];
  bool invertible = true;
  UNROLL
  for (int i = 0; i < kN * kN; ++i) a[i / kN][i % kN] = Element(matrix, i / kN, i % kN);
  UNROLL
  for (int k = 0; k < kN; ++k) {
    pivots[k] = k;
    T best = fabs(a[k][k]);
    UNROLL
    for (int i = 0; i < kN; ++i) {
      if (kPositive || i <= k || !(fabs(a[i][k]) > best)) continue;
      best = fabs(a[i][k]);
      pivots[k] = i;
    }
    UNROLL
    for (int i = 0; i < kN * kN; ++i) {
      if (i / kN > k) SwapIf(pivots[k] == i / kN, a[k][i % kN], a[i / kN][i % kN]);
    }
    invertible &= IsPivot(a[k][k]);
    const T inverse = 1 / a[k][k];
    a[k][k] = 1;
    UNROLL
    for (int j = 0; j < kN; ++j) a[k][j] *= inverse;
    UNROLL
    for (int i = 0; i < kN; ++i) {
      if (i == k) continue;
      const T factor = -a[i][k];
      a[i][k] = 0;
      UNROLL
      for (int j = 0; j < kN; ++j) a[i][j] = fma(factor, a[k][j], a[i][j]);
    }
  }
  UNROLL
  for (int k = kN - 1; k >= 0; --k) {
    UNROLL
    for (int i = 0; i < kN * kN; ++i) {
      if (i % kN > k) SwapIf(pivots[k] == i % kN, a[i / kN][k], a[i / kN][i % kN]);
    }
  }
  UNROLL
  for (int i = 0; i < kN * kN; ++i) matrix[i] = a[i / kN][i % kN];
  return invertible;
}

// A lane has a row. Rows stay where they are and are scaled last; the order in which they were
// pivots then says where each row and column belongs.
template <int kN>
bool InvertTogether(T* matrix, int* pivots) {
  const int row = threadIdx.x % kLanes, first_lane = threadIdx.x % 32 - row;
  T a[kN];
  UNROLL
  for (int j = 0; j < kN; ++j) a[j] = row < kN ? Element(matrix, row, j) : 0;
  bool invertible = true;
  int own_step = row < kN ? -1 : kN;
  T own_scale = 0;
  UNROLL
  for (int k = 0; k < kN; ++k) {
    int pivot = k;
    if (!kPositive) {
      // The lane's number takes the place of the last bits, which cannot matter to the choice.
      const unsigned long long size = __double_as_longlong(fabs(double(a[k])));
      const unsigned long long key = own_step < 0 ? size | 1ULL << 63 | 31 : 31;
      pivot = 31 - JoinLanes<kLanes>(key - row, [](auto x, auto y) { return x > y ? x : y; }) % 32;
    }
    const T head = FromLane(a[k], first_lane + pivot), inverse = 1 / head;
    invertible &= IsPivot(head);
    const T factor = row == pivot ? 0 : -a[k] * inverse;
    UNROLL
    for (int j = 0; j < kN; ++j) {
      if (j != k) a[j] = fma(factor, FromLane(a[j], first_lane + pivot), a[j]);
    }
    a[k] = row == pivot ? 1 : factor;
    if (row != pivot) continue;
    own_step = k;
    own_scale = inverse;
    pivots[k] = row;
  }
  SyncWarp();
  UNROLL
  for (int j = 0; j < kN; ++j) {
    if (row < kN) matrix[own_step * kRowStride + pivots[j]] = a[j] * own_scale;
  }
  return invertible;
}

template <int kN = kSize>
void Run(const Arguments& a) {
  T* matrices = reinterpret_cast<T*>(SharedMemory());
  const Count first = Count(blockIdx.x) * kMatricesEach;
  const unsigned own = threadIdx.x / kLanes, count = Smaller<Count>(kMatricesEach, kBatch - first);
  const auto place = [&](unsigned i) {
    return matrices + i / (kN * kN) * kMatrixStride + i / kN % kN * kRowStride + i % kN;
  };
  Begin(a);
  const T* input = static_cast<const T*>(a.at[0]) + first * kN * kN;
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < kMatricesEach * kN * kN; i += kThreads)
    StartCopy<sizeof(T)>(place(i), input + (i < count * kN * kN ? i : 0), i < count * kN * kN);
  EndGroupOfCopies();
  AwaitCopies<0>();
  SyncBlock();
  bool invertible;
  if constexpr (kLanes == 1 && kN > 0) {
    invertible = InvertAlone<kN>(matrices + own * kMatrixStride);
  } else {
    int* pivots = reinterpret_cast<int*>(matrices + kMatricesEach * kMatrixStride);
    invertible = InvertTogether<kN>(matrices + own * kMatrixStride, pivots + own * kN);
  }
  if (!invertible && own < count) Refuse(a);
  SyncBlock();
  T* out = static_cast<T*>(a.at[1]) + first * kN * kN;
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < count * kN * kN; i += kThreads)
    out[i] = Element(matrices + i / (kN * kN) * kMatrixStride, i / kN % kN, i % kN);
}
