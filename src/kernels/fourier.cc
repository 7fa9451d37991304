#include "kernels/fourier.h"

#include <algorithm>
#include <numbers>

#include "core/shape.h"
#include "core/thread_pool.h"
#include "kernels/plane_copy.h"
#include "kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fourier.cc"
#include <hwy/foreach_target.h>

#include "kernels/fourier_passes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// The transform of 2n reals and that of the n complex numbers which they spell are each a sum of
// the other's points k and n - k. `turn` is -i w^k one way, and its conjugate the other.
template <class T>
HWY_INLINE Point<T> Untangle(Point<T> a, Point<T> mirror, std::complex<T> turn, T scale) {
  mirror.imag = hn::Neg(mirror.imag);
  return (a + mirror + (a - mirror).Times(turn)).Scaled(scale);
}

template <class T>
T* TransformLanes(const typename Fourier<T>::Tables& t, bool inverse, T* data, T* spare) {
  const int64_t n = t.points;
  // An inverse transform is the forward one of the points in reverse order.
  if (inverse) {
    if (t.real) {
      for (const int64_t k : {int64_t{0}, n}) StoreAll(Splat<T>(0), data + (2 * k + 1) * kLanes<T>);
    }
    const T scale = T{1} / static_cast<T>(std::ssize(t.roots));
    for (int64_t k = 0; k < n; ++k) {
      const Point<T> a = Point<T>::Load(data, k);
      const std::complex<T> turn(t.roots[k].imag(), t.roots[k].real());
      (t.real ? Untangle(a, Point<T>::Load(data, n - k), turn, scale) : a.Scaled(scale))
          .Store(spare, k == 0 ? 0 : n - k);
    }
    std::swap(data, spare);
  }
  int64_t stride = 1;
  for (const int64_t radix : t.radices) {
    RunPass<T>({radix, n / stride / radix, stride, t.roots.data(), t.real ? 2 : 1}, data, spare);
    std::swap(data, spare);
    stride *= radix;
  }
  if (inverse || !t.real) return data;
  for (int64_t k = 0; k <= n; ++k) {
    Untangle<T>(Point<T>::Load(data, k == n ? 0 : k), Point<T>::Load(data, k == 0 ? 0 : n - k),
                {t.roots[k].imag(), -t.roots[k].real()}, 0.5)
        .Store(spare, k);
  }
  return spare;
}

// Between lanes and `count` neighbouring complex numbers in each of n rows that are `stride` apart.
template <class T>
void LoadColumns(const T* from, int64_t stride, int64_t n, int64_t count, T* lanes) {
  HWY_ALIGN T part[2 * kLanes<T>] = {};
  for (int64_t i = 0; i < n; ++i, from += stride) {
    if (count < kLanes<T>) std::copy_n(from, 2 * count, part);
    Point<T> point;
    hn::LoadInterleaved2(Tag<T>(), count < kLanes<T> ? part : from, point.real, point.imag);
    point.Store(lanes, i);
  }
}

template <class T>
void StoreColumns(const T* lanes, int64_t n, int64_t count, T* to, int64_t stride) {
  HWY_ALIGN T part[2 * kLanes<T>];
  for (int64_t i = 0; i < n; ++i, to += stride) {
    const Point<T> point = Point<T>::Load(lanes, i);
    hn::StoreInterleaved2(point.real, point.imag, Tag<T>(), count < kLanes<T> ? part : to);
    if (count < kLanes<T>) std::copy_n(part, 2 * count, to);
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

std::complex<double> RootOfUnity(int64_t k, int64_t n) {
  // Whole quarter turns are taken exactly.
  const int64_t quarters = 4 * (k % n) / n;
  const double rest = static_cast<double>(4 * (k % n) % n) / static_cast<double>(n);
  std::complex<double> root = std::polar(1.0, -std::numbers::pi / 2 * rest);
  for (int64_t i = 0; i < quarters; ++i) root = {root.imag(), -root.real()};
  return root;
}

std::vector<int64_t> Radices(int64_t length) {
  std::vector<int64_t> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int64_t prime = 2; prime * prime <= length; ++prime) {
    for (; length % prime == 0; length /= prime) radices.push_back(prime);
  }
  if (length > 1) radices.push_back(length);
  std::ranges::sort(radices);
  return radices;
}

template <class T>
Fourier<T>::Fourier(int64_t length, bool real) : tables_{real, real ? length / 2 : length} {
  tables_.radices = Radices(tables_.points);
  for (int64_t k = 0; k < length; ++k) tables_.roots.emplace_back(RootOfUnity(k, length));
}

template <class T>
int64_t Fourier<T>::buffer_size() const {
  return OddLineStride<T>(2 * (tables_.points + 1) * VectorLanes<T>());
}

template <class T>
T* Fourier<T>::InLanes(bool inverse, T* data, T* spare) const {
  return RUNNEL_DISPATCH(TransformLanes<T>)(tables_, inverse, data, spare);
}

template <class T>
void Fourier<T>::Run(const AxisSplit& split, bool inverse, const T* input, T* out) const {
  const int64_t lanes = VectorLanes<T>();
  const int64_t n = tables_.points;
  const int64_t read = 2 * (n + (tables_.real && inverse));
  const int64_t written = 2 * (n + (tables_.real && !inverse));
  const int64_t across = CeilDiv(split.inner, lanes);
  const int64_t groups = split.inner > 1 ? split.outer * across : CeilDiv(split.outer, lanes);
  double each = 4;
  for (const int64_t radix : tables_.radices) each += 0.4 * static_cast<double>(radix);
  const PlaneCopy copy = BitwisePlaneCopy(sizeof(T));
  ParallelFor(groups, each * static_cast<double>(groups * n), [&](int64_t begin, int64_t end) {
    T* data = Scratch::OfThread().Get<T>(2 * buffer_size());
    T* spare = data + buffer_size();
    for (int64_t i = begin; i < end; ++i) {
      if (split.inner > 1) {
        const int64_t left = i % across * lanes;
        const int64_t count = std::min(lanes, split.inner - left);
        const int64_t offset = 2 * (i / across * n * split.inner + left);
        RUNNEL_DISPATCH(LoadColumns<T>)(input + offset, 2 * split.inner, n, count, data);
        RUNNEL_DISPATCH(StoreColumns<T>)(InLanes(inverse, data, spare), n, count, out + offset,
                                         2 * split.inner);
        continue;
      }
      const int64_t count = std::min(lanes, split.outer - i * lanes);
      if (count < lanes) std::fill_n(data, read * lanes, T{0});
      copy({read, count, 1, read, lanes, 1}, input + i * lanes * read, data);
      copy({count, written, 1, lanes, written, 1}, InLanes(inverse, data, spare),
           out + i * lanes * written);
    }
  });
}

template class Fourier<float>;
template class Fourier<double>;

}  // namespace runnel
#endif
