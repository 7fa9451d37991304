#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "kernels/reduce.h"

namespace runnel {

// A prime factor costs its size at each point, so a length with a larger one needs another method.
inline constexpr int64_t kLargestRadix = 61;

// exp(-2 pi i k / n).
std::complex<double> RootOfUnity(int64_t k, int64_t n);

// The factors of `length`, one for each pass of its transform; the largest is last.
std::vector<int64_t> Radices(int64_t length);

// Discrete Fourier transforms of one length, by Stockham's method, in float or double. Each lane of
// a vector holds one transform. An inverse is divided by the length.
template <class T>
class Fourier {
 public:
  // No radix of `length` exceeds kLargestRadix. If `real`, it is even.
  Fourier(int64_t length, bool real);

  // Along the middle axis of complex numbers, on the pool. If `real`, there is no inner axis, and
  // the reals on one side correspond to length / 2 + 1 complex numbers on the other.
  void Run(const AxisSplit& split, bool inverse, const T* input, T* out) const;

  // The elements of each of the two buffers that InLanes() needs.
  int64_t buffer_size() const;
  // Transforms `data`, which has a vector for each real or imaginary part. Both buffers are
  // overwritten, and the one with the result is returned.
  T* InLanes(bool inverse, T* data, T* spare) const;

  struct Tables {
    bool real;
    int64_t points;  // Of the complex transform, which takes two reals at each.
    std::vector<int64_t> radices;
    std::vector<std::complex<T>> roots;  // Of the whole length.
  };

 private:
  Tables tables_;
};

}  // namespace runnel
