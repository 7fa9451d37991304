#include "kernels/finiteness.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/finiteness.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

template <class T>
bool AllFinite(const T* data, int64_t count) {
  // x - x is zero, or else NaN.
  Vec<T> bits = Splat<T>(0);
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    const Vec<T> x = LoadFirst(data + i, count - i);
    bits = hn::Or(bits, hn::Sub(x, x));
  }
  return hn::AllFalse(Tag<T>(), hn::IsNaN(bits));
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
bool Finiteness<T>::Holds() const {
  if (state_.load(std::memory_order_relaxed) == State::kUnknown) {
    state_.store(RUNNEL_DISPATCH(AllFinite<T>)(data_, count_) ? State::kYes : State::kNo,
                 std::memory_order_relaxed);
  }
  return state_.load(std::memory_order_relaxed) == State::kYes;
}

template class Finiteness<float>;

}  // namespace runnel
#endif
