// Moves kColumns elements of each of kRows pivots' rows out of a matrix, and leaves zeros.

inline void Run(const Arguments& a) {
  const Count i = ThreadInGrid(), matrix = i / (kRows * kColumns);
  Begin(a);
  if (i >= kCount) return;
  const int row = static_cast<const int*>(a.at[1])[matrix * kSize + i / kColumns % kRows];
  T& element = static_cast<T*>(a.at[0])[(matrix * kSize + row) * kSize + i % kColumns];
  static_cast<T*>(a.at[2])[i] = element;
  element = 0;
}
