// Turns the row swaps of an LU factorization into a permutation, and checks its diagonal. A thread
// follows one row through the swaps. The output says where each came from.

inline void Run(const Arguments& a) {
  const Count i = ThreadInGrid(), matrix = i / kSize, row = i % kSize;
  Begin(a);
  if (i >= kCount) return;
  if (!(fabs(static_cast<const T*>(a.at[0])[i * kSize + row]) > 0)) Refuse(a);
  const long long* swaps = static_cast<const long long*>(a.at[1]) + matrix * kSize;
  Count place = row;
#pragma unroll 16
  for (Count k = 0; k < kSize; ++k) {
    // They count from 1. After a NaN, they may hold anything.
    const Count other = Smaller<Count>(swaps[k] - 1, kSize - 1);
    place = place == k ? other : place == other ? k : place;
  }
  static_cast<RowIndex*>(a.at[2])[matrix * kSize + place] = row;
}
