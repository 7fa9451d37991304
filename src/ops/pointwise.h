// Turns a formula on scalars into the `map` of an op's entry.
#pragma once

#include <type_traits>

#include "graph/call.h"
#include "kernels/vector_loops.h"

namespace runnel {

template <class T, class Formula>
void FormulaLoop(const void* first, const void* second, const void* /*third*/, void* result,
                 int64_t count) {
  const T* a = static_cast<const T*>(first);
  const T* b = static_cast<const T*>(second);
  const auto apply = [&](int64_t i) {
    if constexpr (std::is_invocable_v<Formula, const T&>) {
      return Formula()(a[i]);
    } else {
      return Formula()(a[i], b[i]);
    }
  };
  // Undoes the promotion of small integers.
  using Result = std::conditional_t<std::is_same_v<decltype(apply(0)), bool>, bool, T>;
  for (int64_t i = 0; i < count; ++i)
    static_cast<Result*>(result)[i] = static_cast<Result>(apply(i));
}

// Vector code for float and double.
template <Simd kSimd>
MapFunction OnVectors(const Call& c) {
  if (!IsFloating(c.dtype(0))) FailUnsupported(c.dtype(0));
  return VectorFunction(kSimd, c.dtype(0));
}

// `formula` for the types in List; but vector code for float and double, if kSimd names some.
template <class List, Simd kSimd = Simd::kNone, class Formula>
constexpr auto Pointwise(Formula /*formula*/) {
  return +[](const Call& c) {
    if (kSimd != Simd::kNone && IsFloating(c.dtype(0))) return VectorFunction(kSimd, c.dtype(0));
    return Dispatch(List{}, c.dtype(0),
                    []<class T> { return MapFunction{FormulaLoop<T, Formula>}; });
  };
}

}  // namespace runnel
