// Factorizations and solves of a matrix that fits in shared memory. A block takes one matrix, and
// up to kSides columns of its right-hand side.

enum { kInvert, kInvertPositive, kCholesky, kLu, kSolve, kSolveLower, kSolveUpper };

constexpr int kStride = kSize | 1;

struct Problem {
  T& operator()(int row, int column) { return matrix[row * kStride + column]; }

  T matrix[kSize * kStride];
  T sides[kSize][kSides];
  int order[kSize];
  int pivot;
};

// The block calls visit(row, column) for each element of a rectangle, and then meets.
template <class Visit>
void ForEach(int top, int bottom, int left, int right, Visit visit) {
  constexpr int kAcross = kSize > 16 ? 32 : 8;
  for (int row = top + threadIdx.x / kAcross; row < bottom; row += kThreads / kAcross) {
    for (int column = left + threadIdx.x % kAcross; column < right; column += kAcross)
      visit(row, column);
  }
  SyncBlock();
}

template <class Visit>
void ForEach(int first, int last, Visit visit) {
  for (int i = first + threadIdx.x; i < last; i += kThreads) visit(i);
  SyncBlock();
}

template <class Number>
void Swap(Number& a, Number& b) {
  const Number first = a;
  a = b;
  b = first;
}

// The first of the largest, in column k from the diagonal down.
inline void ChoosePivot(Problem& p, int k) {
  if (threadIdx.x < 32) {
    const auto better = [&](int a, int b) {
      const T x = fabs(p(a, k)), y = fabs(p(b, k));
      return x > y || (!(y > x) && a < b) ? a : b;
    };
    int best = k;
    for (int row = k + threadIdx.x; row < kSize; row += 32) best = better(best, row);
    best = JoinLanes<32>(best, better);
    if (threadIdx.x == 0) Swap(p.order[k], p.order[p.pivot = best]);
  }
  SyncBlock();
}

inline bool FactorLu(Problem& p) {
  for (int k = 0; k < kSize; ++k) {
    ChoosePivot(p, k);
    ForEach(0, kSize, [&](int j) { Swap(p(k, j), p(p.pivot, j)); });
    if (!(fabs(p(k, k)) > 0)) return false;
    ForEach(k + 1, kSize, [&](int i) { p(i, k) /= p(k, k); });
    ForEach(k + 1, kSize, k + 1, kSize,
            [&](int i, int j) { p(i, j) = fma(-p(i, k), p(k, j), p(i, j)); });
  }
  return true;
}

// The upper triangle gets the transpose of the factor.
inline bool FactorCholesky(Problem& p) {
  for (int k = 0; k < kSize; ++k) {
    const T root = sqrt(p(k, k));
    if (!(root > 0)) return false;
    ForEach(k + 1, kSize, [&](int i) { p(k, i) = p(i, k) /= root; });
    if (threadIdx.x == 0) p(k, k) = root;
    ForEach(k + 1, kSize, k + 1, kSize, [&](int i, int j) {
      if (j <= i) p(i, j) = fma(-p(i, k), p(k, j), p(i, j));
    });
  }
  return true;
}

inline void Substitute(Problem& p, bool lower, bool unit_diagonal) {
  for (int step = 0; step < kSize; ++step) {
    const int k = lower ? step : kSize - 1 - step, top = lower ? k + 1 : 0,
              bottom = lower ? kSize : k;
    if (!unit_diagonal) ForEach(0, kSides, [&](int j) { p.sides[k][j] /= p(k, k); });
    ForEach(top * kSides, bottom * kSides, [&](int i) {
      T& x = p.sides[i / kSides][i % kSides];
      x = fma(-p(i / kSides, k), p.sides[k][i % kSides], x);
    });
  }
}

inline void Run(const Arguments& a) {
  constexpr int kInputs = kHow >= kSolve ? 2 : 1;
  constexpr Count kGroups = CeilDiv(kColumns, kSides);
  const Count matrix = blockIdx.x / kGroups, first = blockIdx.x % kGroups * kSides;
  Problem& p = *reinterpret_cast<Problem*>(SharedMemory());
  const T* input = static_cast<const T*>(a.at[0]) + matrix * kSize * kSize;
  Begin(a);
  ForEach(0, kSize, [&](int i) { p.order[i] = i; });
  ForEach(0, kSize, 0, kSize, [&](int i, int j) { p(i, j) = input[i * kSize + j]; });

  constexpr bool kPivots = kHow == kInvert || kHow == kLu || kHow == kSolve;
  const bool factored = kPivots ? FactorLu(p) : kHow >= kSolveLower || FactorCholesky(p);
  if (!factored && kHow != kCholesky) return Refuse(a);
  if (kHow == kCholesky || kHow == kLu) {
    T* out = static_cast<T*>(a.at[1]) + matrix * kSize * kSize;
    ForEach(0, kSize, 0, kSize, [&](int i, int j) {
      out[i * kSize + j] = kHow == kCholesky && j > i ? 0 : factored ? p(i, j) : NotANumber();
    });
    if (kHow == kLu)
      ForEach(0, kSize, [&](int i) {
        static_cast<RowIndex*>(a.at[kAddresses - 1])[matrix * kSize + i] = p.order[i];
      });
    return;
  }

  const Count start = matrix * kSize * kColumns + first;
  ForEach(0, kSize * kSides, [&](int k) {
    const int i = k / kSides, j = k % kSides;
    const T* sides = static_cast<const T*>(a.at[1]);
    p.sides[i][j] = kInputs == 1           ? p.order[i] == first + j
                    : first + j < kColumns ? sides[start + p.order[i] * kColumns + j]
                                           : 0;
  });
  if (kHow != kSolveUpper) Substitute(p, true, kPivots);
  if (kHow != kSolveLower) Substitute(p, false, false);
  ForEach(0, kSize * kSides, [&](int k) {
    const int i = k / kSides, j = k % kSides;
    if (first + j < kColumns)
      static_cast<T*>(a.at[kInputs])[start + i * kColumns + j] = p.sides[i][j];
  });
}
