#include "kernels/substitution.h"

#include "core/buffer.h"

namespace runnel {
namespace {

// The sum of a[i] * x[i]. Each of the lanes adds up its own products of real numbers, which
// vectorises.
template <class T>
std::complex<T> Dot(const T* a, const T* x, int64_t count) {
  constexpr int64_t kLanes = 32 / sizeof(T);
  T straight[kLanes] = {};
  T crossed[kLanes] = {};
  const auto add = [&](int64_t at, int64_t lanes) {
    for (int64_t k = 0; k < lanes; ++k) straight[k] += a[at + k] * x[at + k];
    for (int64_t k = 0; k < lanes; k += 2) {
      crossed[k] += a[at + k] * x[at + k + 1];
      crossed[k + 1] += a[at + k + 1] * x[at + k];
    }
  };
  const int64_t whole = 2 * count / kLanes * kLanes;
  for (int64_t at = 0; at < whole; at += kLanes) add(at, kLanes);
  add(whole, 2 * count - whole);
  std::complex<T> sum;
  for (int64_t k = 0; k < kLanes; k += 2)
    sum += std::complex(straight[k] - straight[k + 1], crossed[k] + crossed[k + 1]);
  return sum;
}

// x[i] -= conj(a[i]) * factor.
template <class T>
void SubtractConjugates(const T* __restrict a, std::complex<T> factor, T* __restrict x,
                        int64_t count) {
  for (int64_t k = 0; k < 2 * count; k += 2) {
    x[k] -= a[k] * factor.real() + a[k + 1] * factor.imag();
    x[k + 1] -= a[k] * factor.imag() - a[k + 1] * factor.real();
  }
}

}  // namespace

template <class T>
void Substitute(const std::complex<T>* a, int64_t n, bool lower, bool adjoint, std::complex<T>* x,
                int64_t stride) {
  auto* dense = Scratch::OfThread().Get<std::complex<T>>(n);
  for (int64_t i = 0; i < n; ++i) dense[i] = x[i * stride];
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = lower != adjoint ? step : n - 1 - step;
    const int64_t first = lower ? 0 : i + 1;
    const int64_t count = lower ? i : n - first;
    const auto* row = reinterpret_cast<const T*>(a + i * n + first);
    auto* others = reinterpret_cast<T*>(dense + first);
    if (adjoint) {
      SubtractConjugates(row, dense[i] /= std::conj(a[i * n + i]), others, count);
    } else {
      dense[i] = (dense[i] - Dot(row, others, count)) / a[i * n + i];
    }
    x[i * stride] = dense[i];
  }
}

template void Substitute(const std::complex<float>*, int64_t, bool, bool, std::complex<float>*,
                         int64_t);
template void Substitute(const std::complex<double>*, int64_t, bool, bool, std::complex<double>*,
                         int64_t);

}  // namespace runnel
