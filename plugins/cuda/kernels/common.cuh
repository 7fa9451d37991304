// What every kernel has: its arguments, its place among the others, and packs of elements.

#define UNROLL _Pragma("unroll")

// Kernel::Launch() fills it.
struct Arguments {
  int* faulted;
  long long* fault;  // On the host: the operation plus one, and its value.
  int operation;
  int early;  // It uses nothing that the kernels which may still be running write.
  void* at[kAddresses];
};

// Before this, a kernel may read only constants.
inline void Begin(const Arguments& a) {
  a.early ? Fence() : AwaitPrevious();
  LetNextStart();
}

// The next kernel that waits relies on this one not ending before those ahead of it.
inline void End(const Arguments& a) {
  if (a.early && threadIdx.x == 0 && blockIdx.x == 0) AwaitPrevious();
}

inline void Refuse(const Arguments& a, long long value = 0) {
  if (atomicExch(a.faulted, 1) != 0) return;
  a.fault[0] = a.operation + 1;
  a.fault[1] = value;
}

inline Count ThreadInGrid() { return Count(blockIdx.x) * kThreads + threadIdx.x; }

// The grid brings a constant into the cache, while the kernel before it still runs.
inline void Warm(const void* data, int bytes) {
  for (Count i = ThreadInGrid(); i < bytes / 64 + (bytes % 64 != 0);
       i += Count(gridDim.x) * kThreads)
    Prefetch(static_cast<const char*>(data) + i * 64);
}

constexpr int Least(int a, int b) { return a < b ? a : b; }
constexpr Index CeilDiv(Index a, Index b) { return (a + b - 1) / b; }

template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth < 16 ? sizeof(T) * kWidth : 16) Pack {
  T& operator[](int lane) { return lanes[lane]; }
  const T& operator[](int lane) const { return lanes[lane]; }

  T lanes[kWidth];
};

// The stride of elements that are neighbours, and aligned as their pack is.
constexpr Index kPacked = -(Index(1) << (8 * sizeof(Index) - 2)) * 2;

template <class T, int kWidth, Index kStride = kPacked>
Pack<T, kWidth> LoadPack(const void* data, Index offset) {
  const T* first = static_cast<const T*>(data) + offset;
  Pack<T, kWidth> pack;
  if constexpr (kStride == kPacked) {
    pack = *reinterpret_cast<const Pack<T, kWidth>*>(first);
  } else {
    UNROLL
    for (int lane = 0; lane < kWidth; ++lane) pack[lane] = first[lane * kStride];
  }
  return pack;
}

template <Index kStride = kPacked, class T, int kWidth>
void StorePack(void* data, Index offset, const Pack<T, kWidth>& pack) {
  T* first = static_cast<T*>(data) + offset;
  if constexpr (kStride == kPacked) {
    *reinterpret_cast<Pack<T, kWidth>*>(first) = pack;
  } else {
    UNROLL
    for (int lane = 0; lane < kWidth; ++lane) first[lane * kStride] = pack[lane];
  }
}

// Joins the values of each `kLanes` neighbouring threads, and gives all of them the result. Beyond
// a warp, it uses an element of shared memory for each warp.
template <int kLanes, class T, class Join>
T JoinLanes(T x, Join join) {
  UNROLL
  for (int distance = Least(kLanes, 32) / 2; distance > 0; distance /= 2)
    x = join(x, FromLane(x, (threadIdx.x % 32) ^ distance));
  if constexpr (kLanes > 32) {
    T* of_warps = reinterpret_cast<T*>(SharedMemory());
    SyncBlock();
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = x;
    SyncBlock();
    of_warps += threadIdx.x / kLanes * (kLanes / 32);
    x = JoinLanes<kLanes / 32>(of_warps[threadIdx.x % (kLanes / 32)], join);
  }
  return x;
}

struct Add {
  template <class T>
  T operator()(T a, T b) const {
    return a + b;
  }
};
