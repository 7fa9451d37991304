// Between row-major matrices and the column-major ones of the libraries, in tiles of 32 x 32.

enum {
  kWhole,
  kFactor,     // The lower triangle, or NaN in it if the factorization failed.
  kSymmetric,  // The lower triangle and its mirror image; a Fault if the factorization failed.
};

inline void Run(const Arguments& a) {
  constexpr Count kTiles = CeilDiv(kSize, 32);
  const Count matrix = blockIdx.x / (kTiles * kTiles);
  const Count top = blockIdx.x / kTiles % kTiles * 32, left = blockIdx.x % kTiles * 32;
  const T* input = static_cast<const T*>(a.at[0]) + matrix * kSize * kSize;
  T* out = static_cast<T*>(a.at[1]) + matrix * kSize * kSize;
  auto* tile = reinterpret_cast<T(*)[33]>(SharedMemory());
  const unsigned x = threadIdx.x % 32;
  Begin(a);
  const bool failed = kHow != kWhole && static_cast<const int*>(a.at[kAddresses - 1])[matrix] != 0;
  if (kHow == kSymmetric && failed) return Refuse(a);
  for (unsigned y = threadIdx.x / 32; y < 32; y += kThreads / 32) {
    if ((kHow == kWhole || left <= top) && left + y < kSize && top + x < kSize)
      tile[y][x] = input[(left + y) * kSize + top + x];
  }
  SyncBlock();
  for (unsigned y = threadIdx.x / 32; y < 32; y += kThreads / 32) {
    const Count row = top + y, column = left + x, i = row * kSize + column;
    if (row >= kSize || column >= kSize) continue;
    if (kHow == kWhole || column <= row) {
      out[i] = failed ? NotANumber() : tile[x][y];
    } else {
      out[i] = kHow == kSymmetric ? input[i] : 0;
    }
  }
}
