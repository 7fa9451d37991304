// All that the kernels ask of the hardware by name. Clusters, and starting a kernel before the last
// has ended, need compute capability 9.0.
//
// The kernels are compiled at run time, after the definitions that Source writes for their shapes.
// Every function in them is a device function.

extern __shared__ __align__(16) char shared_memory[];

inline char* SharedMemory() { return shared_memory; }

inline void SyncBlock() { __syncthreads(); }
inline void SyncWarp() { __syncwarp(); }
inline void Fence() { __threadfence(); }

// What the lane `lane` passes. All lanes of the warp must call it.
template <class T>
T FromLane(T x, int lane) {
  return __shfl_sync(~0U, x, lane);
}

inline unsigned LargestInWarp(unsigned x) { return __reduce_max_sync(~0U, x); }

// Waits until the kernel before this one has ended.
inline void AwaitPrevious() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

inline void LetNextStart() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A barrier in two halves, for the threads of a cluster. It orders memory if `kPublishes`.
template <bool kPublishes>
void ArriveInCluster() {
#if __CUDA_ARCH__ >= 900
  if (kPublishes) {
    asm volatile("barrier.cluster.arrive.release;" ::: "memory");
  } else {
    asm volatile("barrier.cluster.arrive.relaxed;");
  }
#endif
}

// Before an arrival that does not publish: orders only the writes to this block's shared memory,
// which does not wait for those to the device's.
inline void PublishSharedMemory() {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
#endif
}

inline void AwaitCluster() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.wait.acquire;" ::: "memory");
#endif
}

// The same place in the shared memory of another block of the cluster.
template <class T>
T* InBlock(T* address, int rank) {
#if __CUDA_ARCH__ >= 900
  asm("mapa.u64 %0, %0, %1;" : "+l"(address) : "r"(rank));
#endif
  return address;
}

inline void Prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Starts a copy to shared memory; of zeros, unless `present`.
template <int kBytes>
void StartCopy(void* to, const void* from, bool present) {
  const auto place = static_cast<unsigned>(__cvta_generic_to_shared(to));
  const int bytes = present ? kBytes : 0;
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(place), "l"(from),
                 "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(place), "l"(from),
                 "n"(kBytes), "r"(bytes));
  }
}

inline void EndGroupOfCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all of this thread's groups but the last `kLeft`.
template <int kLeft>
void AwaitCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kLeft) : "memory");
}

inline unsigned ToTensorFloat(float x) {
  unsigned bits;
#if __CUDA_ARCH__ >= 900
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#endif
  return bits;
}

// A warp adds a 16 x 8 by 8 x 8 product. With g = lane / 4 and t = lane % 4, a lane holds
//   of `a`: (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4);
//   of `b`: (t, g), (t + 4, g);
//   of `sum`: (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1).
inline void AddTensorProduct(float (&sum)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

inline float HalfToFloat(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

inline unsigned short FloatToHalf(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

inline unsigned short FloatToBfloat16(float x) {
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
