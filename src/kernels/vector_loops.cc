#include "kernels/vector_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/vector_loops.cc"
#include <hwy/foreach_target.h>

#include "kernels/vector_special-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {
namespace {

template <class T, Simd kFunction>
HWY_INLINE Vec<T> Apply(Vec<T> a, Vec<T> b) {
  using enum Simd;
  const Vec<T> zero = Splat<T>(0);
  if constexpr (kFunction == kAdd) return hn::Add(a, b);
  if constexpr (kFunction == kSub) return hn::Sub(a, b);
  if constexpr (kFunction == kMul) return hn::Mul(a, b);
  if constexpr (kFunction == kDiv) return hn::Div(a, b);
  if constexpr (kFunction == kDivNoNan) return hn::IfThenZeroElse(hn::Eq(b, zero), hn::Div(a, b));
  if constexpr (kFunction == kMaximum) return MaxOrNaN(a, b);
  if constexpr (kFunction == kMinimum) return MinOrNaN(a, b);
  if constexpr (kFunction == kWherePositive)
    return hn::Mul(a, hn::IfThenElseZero(hn::Gt(b, zero), Splat<T>(1)));
  if constexpr (kFunction == kWhereNonzero) return hn::IfThenZeroElse(hn::Eq(b, zero), a);
  if constexpr (kFunction == kLeaky) return hn::IfThenElse(hn::Gt(a, zero), a, hn::Mul(a, b));
  if constexpr (kFunction == kNeg) return hn::Neg(a);
  if constexpr (kFunction == kAbs) return hn::Abs(a);
  if constexpr (kFunction == kSign)
    return hn::IfThenElse(hn::Gt(hn::Abs(a), zero), hn::CopySignToAbs(Splat<T>(1), a), hn::Abs(a));
  if constexpr (kFunction == kTruncate) return hn::Trunc(a);
  if constexpr (kFunction == kFloor) return hn::Floor(a);
  if constexpr (kFunction == kCeil) return hn::Ceil(a);
  if constexpr (kFunction == kRound) return hn::Round(a);
  if constexpr (kFunction == kSqrt) return hn::Sqrt(a);
  if constexpr (kFunction == kRsqrt) return hn::Div(Splat<T>(1), hn::Sqrt(a));
  if constexpr (kFunction == kExp) return Exp<T>(a);
  if constexpr (kFunction == kExpm1) return Expm1<T>(a);
  if constexpr (kFunction == kLog) return Log<T>(a);
  if constexpr (kFunction == kLog1p) return Log1p<T>(a);
  if constexpr (kFunction == kSin || kFunction == kCos) return SinOrCos<T, (kFunction == kSin)>(a);
  if constexpr (kFunction == kTanh) return Tanh<T>(a);
  if constexpr (kFunction == kSigmoid) return TimesSigmoid<T>(Splat<T>(1), a);
  if constexpr (kFunction == kErf) return Erf<T>(a);
  if constexpr (kFunction == kErfc) return Erfc<T>(a);
  if constexpr (kFunction == kElu) return hn::IfThenElse(hn::Lt(a, zero), Expm1<T>(a), a);
  if constexpr (kFunction == kSoftplus) {
    return hn::Add(hn::Max(zero, a), Log1p<T>(Exp<T>(hn::Neg(hn::Abs(a)))));
  }
  if constexpr (kFunction == kSwish) return TimesSigmoid<T>(a, a);
  if constexpr (kFunction == kTan) return Special<T>::Tan(a);
  if constexpr (kFunction == kAsin) return hn::Asin(Tag<T>(), a);
  if constexpr (kFunction == kAcos) return hn::Acos(Tag<T>(), a);
  if constexpr (kFunction == kAtan) return hn::Atan(Tag<T>(), a);
  if constexpr (kFunction == kSinh) return Special<T>::Sinh(a);
  if constexpr (kFunction == kCosh) return Special<T>::Cosh(a);
  if constexpr (kFunction == kAsinh) return Special<T>::Asinh(a);
  if constexpr (kFunction == kAcosh) return Special<T>::Acosh(a);
  if constexpr (kFunction == kAtanh) return Special<T>::Atanh(a);
  if constexpr (kFunction == kLgamma) return Special<T>::Lgamma(a);
  if constexpr (kFunction == kDigamma) return Special<T>::Digamma(a);
  if constexpr (kFunction == kNdtri) return Special<T>::Ndtri(a);
  if constexpr (kFunction == kBesselI0e) return Special<T>::template ScaledBesselI<0>(a);
  if constexpr (kFunction == kBesselI1e) return Special<T>::template ScaledBesselI<1>(a);
  if constexpr (kFunction == kPow) return Special<T>::Pow(a, b);
  if constexpr (kFunction == kRemainder) return Special<T>::Remainder(a, b);
  if constexpr (kFunction == kModulo) return Special<T>::Modulo(a, b);
  if constexpr (kFunction == kAtan2) return Special<T>::Atan2(a, b);
  if constexpr (kFunction == kHypot) return Special<T>::Hypot(a, b);
  if constexpr (kFunction == kLogAddExp) return Special<T>::LogAddExp(a, b);
}

template <class T, bool kUsed, bool kScalar>
class Operand {
 public:
  HWY_INLINE explicit Operand(const void* data)
      : data_(static_cast<const T*>(data)), splat_(Splat<T>(kScalar ? *data_ : 0)) {}
  HWY_INLINE Vec<T> At(int64_t i) const { return kUsed && !kScalar ? LoadAll(data_ + i) : splat_; }
  HWY_INLINE Vec<T> At(int64_t i, int64_t count) const {
    return kUsed && !kScalar ? LoadFirst(data_ + i, count) : splat_;
  }

 private:
  const T* data_;
  Vec<T> splat_;
};

template <class T, Simd kFunction, int kArity, int kScalars>
void Loop(const void* first, const void* second, const void* /*third*/, void* result,
          int64_t count) {
  const Operand<T, true, kScalars == 1> a(first);
  const Operand<T, (kArity > 1), kScalars == 2> b(second);

  T* out = static_cast<T*>(result);
  constexpr int64_t kN = kLanes<T>;
  int64_t i = 0;
  // Two independent chains hide the latency of the long formulas. The rarer ones are not worth the
  // copies of their code.
  for (; kFunction < Simd::kTan && i + 2 * kN <= count; i += 2 * kN) {
    const Vec<T> x = Apply<T, kFunction>(a.At(i), b.At(i));
    const Vec<T> y = Apply<T, kFunction>(a.At(i + kN), b.At(i + kN));
    StoreAll(x, out + i);
    StoreAll(y, out + i + kN);
  }
  for (; i < count; i += kN) {
    const int64_t left = count - i;
    StoreFirst(Apply<T, kFunction>(a.At(i, left), b.At(i, left)), out + i, left);
  }
}

template <class T, Simd kFunction = Simd::kAdd>
MapFunction Find(Simd function) {
  if constexpr (kFunction != Simd::kLogAddExp) {
    if (function != kFunction) return Find<T, Simd{static_cast<int>(kFunction) + 1}>(function);
  }
  constexpr int kArity = kFunction < Simd::kNeg || kFunction >= Simd::kPow ? 2 : 1;
  constexpr float kLength = kFunction >= Simd::kTan ? 2 : 0.8F;
  constexpr bool kLong = kFunction >= Simd::kSqrt;
  MapFunction found = {.loop = Loop<T, kFunction, kArity, 0>,
                       .nanoseconds = (kLong ? sizeof(T) * kLength : 0.5F) / kLanes<T>};
  if constexpr (kArity > 1 && !kLong) {
    found.with_scalar = {Loop<T, kFunction, kArity, 1>, Loop<T, kFunction, kArity, 2>};
  }
  return found;
}

template <class T>
void SelectLoop(const void* condition, const void* yes, const void* no, void* result,
                int64_t count) {
  const Tag<T> d;
  const hn::Rebind<uint8_t, Tag<T>> bytes;
  const auto* flags = static_cast<const uint8_t*>(condition);
  const T* a = static_cast<const T*>(yes);
  const T* b = static_cast<const T*>(no);
  T* out = static_cast<T*>(result);
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const auto words = hn::PromoteTo(hn::Rebind<uint32_t, Tag<T>>(), hn::LoadU(bytes, flags + i));
    Vec<T> wide;
    if constexpr (sizeof(T) == 4) {
      wide = words;
    } else {
      wide = hn::PromoteTo(d, words);
    }
    StoreAll(hn::IfThenElse(hn::Eq(wide, hn::Zero(d)), LoadAll(b + i), LoadAll(a + i)), out + i);
  }
  for (; i < count; ++i) out[i] = flags[i] ? a[i] : b[i];
}

}  // namespace

MapFunction FindSelect(int element_size) {
  return {.loop = element_size == 4 ? SelectLoop<uint32_t> : SelectLoop<uint64_t>,
          .nanoseconds = 0.06F};
}

MapFunction FindFunction(Simd function, DType dtype) {
  return dtype == DType::kFloat ? Find<float>(function) : Find<double>(function);
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

MapFunction VectorSelect(int element_size) { return RUNNEL_DISPATCH(FindSelect)(element_size); }

MapFunction VectorFunction(Simd function, DType dtype) {
  return RUNNEL_DISPATCH(FindFunction)(function, dtype);
}

}  // namespace runnel
#endif
