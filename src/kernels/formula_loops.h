// MapLoops made from formulas on scalars. A formula is a class without state, such as a lambda's.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/dispatch.h"
#include "kernels/map.h"

namespace runnel {

// The formula takes one to three operands, and its result is converted to Out.
template <class Formula, class Out, class A, class B = A, class C = B>
void FormulaLoop(const void* first, const void* second, const void* third, void* result,
                 int64_t count) {
  // Compilers vectorise stores of bytes, but not of bools.
  using Stored = std::conditional_t<std::is_same_v<Out, bool>, uint8_t, Out>;
  const A* a = static_cast<const A*>(first);
  const B* b = static_cast<const B*>(second);
  const C* c = static_cast<const C*>(third);
  Stored* out = static_cast<Stored*>(result);
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_invocable_v<Formula, const A&>) {
      out[i] = static_cast<Out>(Formula()(a[i]));
    } else if constexpr (std::is_invocable_v<Formula, const A&, const B&>) {
      out[i] = static_cast<Out>(Formula()(a[i], b[i]));
    } else {
      out[i] = static_cast<Out>(Formula()(a[i], b[i], c[i]));
    }
  }
}

#if defined(__x86_64__)
template <MapLoop kLoop>
[[gnu::flatten, gnu::target("avx2,fma,bmi2")]] void OnAvx2(const void* a, const void* b,
                                                           const void* c, void* result,
                                                           int64_t count) {
  kLoop(a, b, c, result, count);
}

template <MapLoop kLoop>
[[gnu::flatten, gnu::target("avx512vl,avx512dq,avx512bw,fma,bmi2")]] void OnAvx512(
    const void* a, const void* b, const void* c, void* result, int64_t count) {
  kLoop(a, b, c, result, count);
}
#endif

// A FormulaLoop that the compiler can vectorise, compiled for each instruction set.
template <class Formula, class Out, class A, class... More>
MapFunction Vectorized() {
  constexpr MapLoop kLoop = FormulaLoop<Formula, Out, A, More...>;
  MapFunction function = {.loop = kLoop, .nanoseconds = 0.01F * (sizeof(Out) + sizeof(A))};
#if defined(__x86_64__)
  function.loop = ChooseTarget(kLoop, OnAvx2<kLoop>, OnAvx512<kLoop>);
#endif
  return function;
}

}  // namespace runnel
