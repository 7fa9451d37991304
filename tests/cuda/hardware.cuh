// Stands in for the kernels' file of this name, so that they compile for the CPU.
#include "thread.h"

#define __global__
#define __grid_constant__
#define __launch_bounds__(threads)

static EmulatedThread* const* running;

#define threadIdx ((*running)->thread)
#define blockIdx ((*running)->block)
#define gridDim ((*running)->grid)

#define UNARY(name)                                             \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name)                                                        \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }

// clang-format off
UNARY(fabs) UNARY(trunc) UNARY(floor) UNARY(ceil) UNARY(rint) UNARY(sqrt) UNARY(exp) UNARY(expm1)
UNARY(log) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf) UNARY(erfc)
UNARY(lgamma) BINARY(fmod) BINARY(copysign) BINARY(pow) BINARY(hypot) BINARY(atan2)
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
// clang-format on
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }

inline int atomicExch(int* place, int value) {
  return __atomic_exchange_n(place, value, __ATOMIC_RELAXED);
}
template <class T>
void atomicAdd(T* place, T value) {
  *place += value;
}

inline void Meet(EmulatedThread::Scope scope) {
  (*running)->arrive(scope);
  (*running)->await(scope);
}

inline char* SharedMemory() { return (*running)->shared; }
inline void SyncBlock() { Meet(EmulatedThread::kBlock); }
inline void SyncWarp() { Meet(EmulatedThread::kWarp); }
inline void Fence() {}
inline void AwaitPrevious() {}
inline void LetNextStart() {}
inline void Prefetch(const void* address) { *static_cast<const volatile char*>(address); }

// Each lane offers `own`, and gets what read(mailboxes) returns.
template <class T, class Read>
auto Exchange(const T& own, Read read) {
  __builtin_memcpy((*running)->mailboxes[threadIdx.x % 32], &own, sizeof own);
  SyncWarp();
  const auto result = read([](int lane) -> const T& {
    return *reinterpret_cast<const T*>((*running)->mailboxes[lane]);
  });
  SyncWarp();
  return result;
}

template <class T>
T FromLane(T x, int lane) {
  return Exchange(x, [&](auto of) { return of(lane); });
}

inline unsigned LargestInWarp(unsigned x) {
  return Exchange(x, [](auto of) {
    unsigned largest = 0;
    for (int lane = 0; lane < 32; ++lane) largest = of(lane) > largest ? of(lane) : largest;
    return largest;
  });
}

template <bool kPublishes>
void ArriveInCluster() {
  (*running)->arrive(EmulatedThread::kCluster);
}
inline void PublishSharedMemory() {}
inline void AwaitCluster() { (*running)->await(EmulatedThread::kCluster); }

template <class T>
T* InBlock(T* address, int rank) {
  return reinterpret_cast<T*>((*running)->shared_of_cluster[rank] +
                              (reinterpret_cast<const char*>(address) - SharedMemory()));
}

template <int kBytes>
void StartCopy(void* to, const void* from, bool present) {
  if ((reinterpret_cast<unsigned long>(to) | reinterpret_cast<unsigned long>(from)) % kBytes != 0)
    __builtin_trap();
  present ? __builtin_memcpy(to, from, kBytes) : __builtin_memset(to, 0, kBytes);
}
inline void EndGroupOfCopies() {}
template <int kLeft>
void AwaitCopies() {}

inline unsigned ToTensorFloat(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  return x != x ? bits : (bits + 0x1000) & ~0x1fffU;
}

inline void AddTensorProduct(float (&sum)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  struct Fragments {
    unsigned a[4], b[2];
  };
  Exchange(Fragments{{a[0], a[1], a[2], a[3]}, {b[0], b[1]}}, [&](auto of) {
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    for (int i = 0; i < 4; ++i) {
      for (int k = 0; k < 8; ++k) {
        sum[i] += __uint_as_float(of(4 * g + k % 4).a[i / 2 + k / 4 * 2]) *
                  __uint_as_float(of(4 * (2 * t + i % 2) + k % 4).b[k / 4]);
      }
    }
    return 0;
  });
}

inline float HalfToFloat(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short FloatToHalf(float x) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(x));
}
inline unsigned short FloatToBfloat16(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
