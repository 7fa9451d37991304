// Rows of kInner elements, by index.

inline void Run(const Arguments& a) {
  const Count i = ThreadInGrid() * kWidth, row = i / kInner;
  Begin(a);
  if (i >= kCount) return;
  const Count block = row / kIndices;
  const long long index =
      static_cast<const RowIndex*>(a.at[1])[block / kOuter * kIndices + row % kIndices];
  Pack<T, kWidth> pack = {};
  if (index >= 0 && index < kLength) {
    pack = LoadPack<T, kWidth>(a.at[0], (block * kLength + index) * kInner + i % kInner);
  } else {
    Refuse(a, index);
  }
  StorePack(a.at[2], i, pack);
}
