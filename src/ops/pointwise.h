// Turns a formula on scalars into the `map` of an op's entry.
#pragma once

#include <type_traits>

#include "core/representation.h"
#include "graph/call.h"
#include "kernels/formula_loops.h"
#include "kernels/vector_loops.h"

namespace runnel {

using Signed = Indices::With<int8_t, int16_t>;
// For formulas that give the same bits whether or not their operands have a sign.
using Words = Types<uint8_t, uint16_t, uint32_t, uint64_t>;
using WordsAndComplexes = Words::With<std::complex<float>, std::complex<double>>;

// Like Dispatch(), but a quantized dtype counts as its integer, and a bool or signed dtype that the
// list lacks as the unsigned one.
template <class... T>
MapFunction DispatchLoop(Types<T...> list, DType dtype, auto&& visitor) {
  dtype = Unquantized(dtype);
  const bool listed = ((dtype == kDTypeOf<T>) || ...);
  const bool stands_in = !listed && ((Unsigned(dtype) == kDTypeOf<T>) || ...);
  return Dispatch(list, stands_in ? Unsigned(dtype) : dtype, visitor);
}

template <class Formula, class T>
auto ApplyFormula(const T& x) {
  if constexpr (std::is_invocable_v<Formula, const T&>) {
    return Formula()(x);
  } else if constexpr (std::is_invocable_v<Formula, const T&, const T&>) {
    return Formula()(x, x);
  } else {
    return Formula()(x, x, x);
  }
}

// What a formula gives for operands of type T, without the promotion of small integers.
template <class Formula, class T, class Result = decltype(ApplyFormula<Formula>(T()))>
using ResultOf =
    std::conditional_t<std::is_integral_v<Result> && !std::is_same_v<Result, bool>, T, Result>;

// Vector code for float and double.
template <Simd kSimd>
MapFunction OnVectors(const Call& c) {
  if (!IsFloating(c.dtype(0))) FailUnsupported(c.dtype(0));
  return VectorFunction(kSimd, c.dtype(0));
}

// `formula`, vectorised by the compiler, for the types in List; but the vector code that kSimd
// names, if any, for float and double.
template <class List, Simd kSimd = Simd::kNone, class Formula>
constexpr auto Pointwise(Formula /*formula*/) {
  return +[](const Call& c) {
    if (kSimd != Simd::kNone && IsFloating(c.dtype(0))) return VectorFunction(kSimd, c.dtype(0));
    return DispatchLoop(List{}, c.dtype(0),
                        []<class T> { return Vectorized<Formula, ResultOf<Formula, T>, T>(); });
  };
}

// The same for a formula that loops or calls a library, and so takes one element at a time.
template <class List, Simd kSimd = Simd::kNone, int kNanoseconds = 20, class Formula>
constexpr auto OneByOne(Formula /*formula*/) {
  return +[](const Call& c) {
    if (kSimd != Simd::kNone && IsFloating(c.dtype(0))) return VectorFunction(kSimd, c.dtype(0));
    return DispatchLoop(List{}, c.dtype(0), []<class T> {
      return MapFunction{.loop = FormulaLoop<Formula, ResultOf<Formula, T>, T>,
                         .nanoseconds = kNanoseconds};
    });
  };
}

}  // namespace runnel
