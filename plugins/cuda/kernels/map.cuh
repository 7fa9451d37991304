// Only a Chain. Each row of the grid has operands of its own.

inline void Run(const Arguments& a) {
  Begin(a);
  const Count i = ThreadInGrid() * Chain::kWidth;
  if (i >= kCount || (kWritesVariable && *a.faulted)) return;
  void* const* at = a.at + blockIdx.y * kOwnAddresses;
  Chain chain;
  chain.Load(at, i);
  chain.Finish(a, at, i, {});
}
