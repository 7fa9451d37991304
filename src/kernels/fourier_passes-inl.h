// The passes of a Fourier transform. Included once for each instruction set, hence the toggled
// guard.
#include "kernels/fourier.h"

#if defined(RUNNEL_KERNELS_FOURIER_PASSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUNNEL_KERNELS_FOURIER_PASSES_INL_H
#undef RUNNEL_KERNELS_FOURIER_PASSES_INL_H
#else
#define RUNNEL_KERNELS_FOURIER_PASSES_INL_H
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// A complex number in each lane.
template <class T>
struct Point {
  Vec<T> real, imag;

  static HWY_INLINE Point Load(const T* data, int64_t i) {
    return {LoadAll(data + 2 * i * kLanes<T>), LoadAll(data + (2 * i + 1) * kLanes<T>)};
  }
  HWY_INLINE void Store(T* data, int64_t i) const {
    StoreAll(real, data + 2 * i * kLanes<T>);
    StoreAll(imag, data + (2 * i + 1) * kLanes<T>);
  }

  HWY_INLINE Point operator+(Point b) const { return {real + b.real, imag + b.imag}; }
  HWY_INLINE Point operator-(Point b) const { return {real - b.real, imag - b.imag}; }
  HWY_INLINE Point PlusI(Point b) const { return {real - b.imag, imag + b.real}; }
  HWY_INLINE Point MinusI(Point b) const { return {real + b.imag, imag - b.real}; }
  HWY_INLINE Point Scaled(T k) const { return {real * Splat<T>(k), imag * Splat<T>(k)}; }
  HWY_INLINE Point PlusScaled(Point b, T k) const {
    return {hn::MulAdd(b.real, Splat<T>(k), real), hn::MulAdd(b.imag, Splat<T>(k), imag)};
  }
  HWY_INLINE Point Times(std::complex<T> w) const {
    const Vec<T> c = Splat<T>(w.real());
    const Vec<T> s = Splat<T>(w.imag());
    return {hn::NegMulAdd(imag, s, real * c), hn::MulAdd(real, s, imag * c)};
  }
};

// Splits `stride` interleaved transforms of radix * count points into `radix` times as many.
template <class T>
struct Pass {
  int64_t radix, count, stride;
  const std::complex<T>* roots;
  int64_t root_step;  // Among `roots`, between those of the whole transform.
};

// Transforms `radix` points. An odd one pairs each point with its mirror image, which halves the
// multiplications.
template <int kRadix, class T>
HWY_INLINE void Butterfly(int64_t radix, const std::complex<T>* roots, Point<T>* a, Point<T>* b) {
  if constexpr (kRadix == 2) {
    b[0] = a[0] + a[1];
    b[1] = a[0] - a[1];
  } else if constexpr (kRadix == 4) {
    b[0] = (a[0] + a[2]) + (a[1] + a[3]);
    b[1] = (a[0] - a[2]).MinusI(a[1] - a[3]);
    b[2] = (a[0] + a[2]) - (a[1] + a[3]);
    b[3] = (a[0] - a[2]).PlusI(a[1] - a[3]);
  } else {
    b[0] = a[0];
#pragma GCC unroll 3
    for (int64_t j = 1; 2 * j < radix; ++j) {
      const Point<T> difference = a[j] - a[radix - j];
      a[j] = a[j] + a[radix - j];
      a[radix - j] = difference;
      b[0] = b[0] + a[j];
    }
#pragma GCC unroll 3
    for (int64_t k = 1; 2 * k < radix; ++k) {
      Point<T> even = a[0].PlusScaled(a[1], roots[k].real());
      Point<T> odd = a[radix - 1].Scaled(roots[k].imag());
      int64_t turn = k;
#pragma GCC unroll 3
      for (int64_t j = 2; 2 * j < radix; ++j) {
        turn += turn + k < radix ? k : k - radix;
        even = even.PlusScaled(a[j], roots[turn].real());
        odd = odd.PlusScaled(a[radix - j], roots[turn].imag());
      }
      b[k] = even.PlusI(odd);
      b[radix - k] = even.MinusI(odd);
    }
  }
}

// A kRadix of 0 stands for any odd prime.
template <int kRadix, class T>
void RunPassOf(const Pass<T> pass, const T* HWY_RESTRICT from, T* HWY_RESTRICT to) {
  constexpr int64_t kMost = kRadix > 0 ? kRadix : kLargestRadix;
  const int64_t radix = kRadix > 0 ? kRadix : pass.radix;
  const int64_t apart = pass.count * pass.stride;
  std::complex<T> roots[kMost];
  for (int64_t k = 0; k < radix; ++k) roots[k] = pass.roots[k * apart * pass.root_step];
  for (int64_t p = 0; p < pass.count; ++p) {
    const int64_t turn = p * pass.stride * pass.root_step;
    for (int64_t q = 0; q < pass.stride; ++q) {
      Point<T> a[kMost];
      Point<T> b[kMost];
#pragma GCC unroll 7
      for (int64_t j = 0; j < radix; ++j)
        a[j] = Point<T>::Load(from, q + p * pass.stride + j * apart);
      Butterfly<kRadix>(radix, roots, a, b);
#pragma GCC unroll 7
      for (int64_t k = 0; k < radix; ++k) {
        (k == 0 || p == 0 ? b[k] : b[k].Times(pass.roots[k * turn]))
            .Store(to, q + (p * radix + k) * pass.stride);
      }
    }
  }
}

template <class T>
HWY_INLINE void RunPass(const Pass<T>& pass, const T* from, T* to) {
  if (pass.radix == 2) return RunPassOf<2>(pass, from, to);
  if (pass.radix == 3) return RunPassOf<3>(pass, from, to);
  if (pass.radix == 4) return RunPassOf<4>(pass, from, to);
  if (pass.radix == 5) return RunPassOf<5>(pass, from, to);
  if (pass.radix == 7) return RunPassOf<7>(pass, from, to);
  RunPassOf<0>(pass, from, to);
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
