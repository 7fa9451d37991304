// Adds rows of kInner elements to those that their indices name, in no fixed order.

inline void Run(const Arguments& a) {
  const Count i = ThreadInGrid();
  Begin(a);
  if (i >= kCount) return;
  const long long index = static_cast<const RowIndex*>(a.at[1])[i / kInner];
  if (index >= kLength) return Refuse(a, index);
  if (index >= 0)
    atomicAdd(static_cast<T*>(a.at[2]) + index * kInner + i % kInner,
              static_cast<const T*>(a.at[0])[i]);
}
