#include "kernels/columns.h"

#include <algorithm>

#include "core/shape.h"
#include "kernels/plane_copy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/columns.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

// These see a complex number as kParts = 2 reals, and count in reals.
HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

template <class T>
HWY_INLINE Vec<T> TimesI(Vec<T> v) {
  const Vec<T> swapped = hn::Reverse2(Tag<T>(), v);
  return hn::OddEven(swapped, hn::Neg(swapped));
}

template <int kParts, int kCount, class T>
HWY_INLINE void DotSome(const T* v, int64_t top, int64_t bottom, const T* columns, int64_t stride,
                        T* dots) {
  Vec<T> sums[kCount * kParts];
  RUNNEL_UNROLL
  for (Vec<T>& sum : sums) sum = Splat<T>(0);
  for (int64_t i = top / kLanes<T> * kLanes<T>; i < bottom; i += kLanes<T>) {
    const Vec<T> parts[] = {LoadAll(v + i), TimesI<T>(LoadAll(v + i))};
    RUNNEL_UNROLL
    for (int j = 0; j < kCount * kParts; ++j)
      sums[j] = hn::MulAdd(parts[j % kParts], LoadAll(columns + j / kParts * stride + i), sums[j]);
  }
  RUNNEL_UNROLL
  for (int j = 0; j < kCount * kParts; ++j) dots[j] = SumLanes<T>(sums[j]);
}

template <int kParts, int kCount, class T>
HWY_INLINE void SubtractSome(const T* v, int64_t top, int64_t bottom, T* columns, int64_t stride,
                             const T* factors) {
  Vec<T> scales[kCount * kParts];
  RUNNEL_UNROLL
  for (int j = 0; j < kCount * kParts; ++j) scales[j] = Splat<T>(factors[j]);
  for (int64_t i = top / kLanes<T> * kLanes<T>; i < bottom; i += kLanes<T>) {
    const Vec<T> parts[] = {LoadAll(v + i), TimesI<T>(LoadAll(v + i))};
    RUNNEL_UNROLL
    for (int j = 0; j < kCount; ++j) {
      Vec<T> x = hn::NegMulAdd(scales[j * kParts], parts[0], LoadAll(columns + j * stride + i));
      if constexpr (kParts == 2) x = hn::NegMulAdd(scales[j * kParts + 1], parts[1], x);
      StoreAll(x, columns + j * stride + i);
    }
  }
}

template <class Number, class T = RealOf<Number>, int kParts = kPartsOf<Number>>
void DotColumns(const T* v, int64_t top, int64_t bottom, const T* columns, int64_t stride,
                int64_t count, T* dots) {
  int64_t j = 0;
  for (; j + 4 <= count; j += 4)
    DotSome<kParts, 4>(v, top, bottom, columns + j * stride, stride, dots + j * kParts);
  for (; j < count; ++j)
    DotSome<kParts, 1>(v, top, bottom, columns + j * stride, stride, dots + j * kParts);
}

template <class Number, class T = RealOf<Number>, int kParts = kPartsOf<Number>>
void SubtractFromColumns(const T* v, int64_t top, int64_t bottom, T* columns, int64_t stride,
                         int64_t count, const T* factors) {
  int64_t j = 0;
  for (; j + 4 <= count; j += 4)
    SubtractSome<kParts, 4>(v, top, bottom, columns + j * stride, stride, factors + j * kParts);
  for (; j < count; ++j)
    SubtractSome<kParts, 1>(v, top, bottom, columns + j * stride, stride, factors + j * kParts);
}

template <class T>
void RotateColumns(T* first, T* second, int64_t length, T cosine, T sine) {
  for (int64_t i = 0; i < length; i += kLanes<T>) {
    const Vec<T> x = LoadAll(first + i);
    const Vec<T> y = LoadAll(second + i);
    StoreAll(hn::NegMulAdd(Splat<T>(sine), y, Splat<T>(cosine) * x), first + i);
    StoreAll(hn::MulAdd(Splat<T>(sine), x, Splat<T>(cosine) * y), second + i);
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {
namespace {

template <class T>
auto Parts(T* numbers) {
  using Real = RealOf<std::remove_const_t<T>>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Real, Real>*>(numbers);
}

}  // namespace

template <class T>
Columns<T>::Columns(int64_t rows, int64_t count)
    : rows_(rows),
      count_(count),
      stride_(OddLineStride<T>(rows)),
      buffer_(kDTypeOf<T>, MultiplyDims(stride_, count)),
      data_(static_cast<T*>(buffer_.data())) {
  std::fill_n(Parts(data_), kPartsOf<T> * stride_ * count, 0);
}

template <class T>
void Columns<T>::Read(const T* from) const {
  BitwisePlaneCopy(sizeof(T))({count_, rows_, 1, count_, stride_, 1}, from, data_);
}

template <class T>
void Columns<T>::Write(int64_t rows, T* to) const {
  BitwisePlaneCopy(sizeof(T))({rows, count_, 1, stride_, count_, 1}, data_, to);
}

template <class T>
void Columns<T>::Dot(const T* v, int64_t top, int64_t first, int64_t count, T* dots) const {
  constexpr int kParts = kPartsOf<T>;
  RUNNEL_DISPATCH(DotColumns<T>)(Parts(v), kParts * top, kParts * rows_, Parts((*this)[first]),
                                 kParts * stride_, count, Parts(dots));
}

template <class T>
void Columns<T>::Subtract(const T* v, int64_t top, int64_t first, int64_t count,
                          const T* factors) const {
  constexpr int kParts = kPartsOf<T>;
  RUNNEL_DISPATCH(SubtractFromColumns<T>)(Parts(v), kParts * top, kParts * rows_,
                                          Parts((*this)[first]), kParts * stride_, count,
                                          Parts(factors));
}

template <class T>
void Columns<T>::Rotate(int64_t first, RealOf<T> cosine, RealOf<T> sine) const {
  RUNNEL_DISPATCH(RotateColumns<RealOf<T>>)(Parts((*this)[first]), Parts((*this)[first + 1]),
                                            kPartsOf<T> * rows_, cosine, sine);
}

template class Columns<float>;
template class Columns<double>;
template class Columns<std::complex<float>>;
template class Columns<std::complex<double>>;

}  // namespace runnel
#endif
