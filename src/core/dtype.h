// Kinds of element types, and dispatch from a run-time DType to a C++ type.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "core/error.h"
#include "runnel/types.h"

namespace runnel {

// Whether elements can be copied as bytes.
constexpr bool IsPlain(DType dtype) { return dtype != DType::kString && !IsHandle(dtype); }
constexpr bool IsFloating(DType dtype) { return dtype == DType::kFloat || dtype == DType::kDouble; }

constexpr bool IsHalf(DType dtype) { return dtype == DType::kHalf || dtype == DType::kBfloat16; }
constexpr bool IsComplex(DType dtype) {
  return dtype == DType::kComplex64 || dtype == DType::kComplex128;
}

// The inverse of ToString(); kInvalid if there is none.
DType DTypeNamed(std::string_view name);
// The number for "DT_FLOAT" or "DT_FLOAT_REF", as in the text format; -1 if there is none.
int DTypeEnumerator(std::string_view name);

template <class... T>
struct Types {
  template <class... More>
  using With = Types<T..., More...>;
};
using Floats = Types<float, double>;
using Indices = Types<int32_t, int64_t>;
using Integers = Indices::With<int8_t, int16_t, uint8_t, uint16_t, uint32_t, uint64_t>;
using Reals = Integers::With<float, double>;
using Complexes = Types<std::complex<float>, std::complex<double>>;
using Inexact = Complexes::With<float, double>;
using Numbers = Reals::With<std::complex<float>, std::complex<double>>;

[[noreturn]] void FailUnsupported(DType dtype);

// Calls visitor.operator()<T>() for the T in the list that `dtype` names. Throws UNIMPLEMENTED if
// there is none.
template <class First, class... Rest>
decltype(auto) Dispatch(Types<First, Rest...> /*list*/, DType dtype, auto&& visitor) {
  if constexpr (sizeof...(Rest) > 0) {
    if (dtype != kDTypeOf<First>) return Dispatch(Types<Rest...>{}, dtype, visitor);
  } else if (dtype != kDTypeOf<First>) {
    FailUnsupported(dtype);
  }
  return visitor.template operator()<First>();
}

// Like Dispatch(), for code that only moves elements: types of one size share an instantiation.
decltype(auto) DispatchStorage(DType dtype, auto&& visitor) {
  if (dtype == DType::kString) return visitor.template operator()<TString>();
  if (IsHandle(dtype)) return visitor.template operator()<Handle>();
  switch (ElementSize(dtype)) {
    case 1:
      return visitor.template operator()<uint8_t>();
    case 2:
      return visitor.template operator()<uint16_t>();
    case 4:
      return visitor.template operator()<uint32_t>();
    case 8:
      return visitor.template operator()<uint64_t>();
    default:
      return visitor.template operator()<std::array<uint64_t, 2>>();
  }
}

}  // namespace runnel

template <>
struct fmt::formatter<runnel::DType> : runnel::ToStringFormatter {};
