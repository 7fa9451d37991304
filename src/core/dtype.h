// Element types, and dispatch from a run-time DType to a C++ type.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/error.h"
#include "core/tstring.h"

namespace runnel {

// The numbers are TF_DataType's. Files may hold others, so any int32 is a possible value.
enum class DType : int32_t {
  kInvalid = 0,
  kFloat = 1,
  kDouble = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQint8 = 11,
  kQuint8 = 12,
  kQint32 = 13,
  kBfloat16 = 14,
  kQint16 = 15,
  kQuint16 = 16,
  kUint16 = 17,
  kComplex128 = 18,
  kHalf = 19,
  kResource = 20,
  kVariant = 21,
  kUint32 = 22,
  kUint64 = 23,
};

// What a resource or variant element points to: a variable, a table, a list.
class Object {
 public:
  virtual ~Object() = default;
};
using Handle = std::shared_ptr<Object>;

// A reference variable's output has its dtype plus this.
inline constexpr int kRefOffset = 100;
constexpr bool IsRef(DType dtype) { return static_cast<int>(dtype) > kRefOffset; }
constexpr DType RemoveRef(DType dtype) {
  return IsRef(dtype) ? DType{static_cast<int>(dtype) - kRefOffset} : dtype;
}
constexpr DType AddRef(DType dtype) {
  return DType{static_cast<int>(RemoveRef(dtype)) + kRefOffset};
}

constexpr bool IsHandle(DType dtype) {
  return dtype == DType::kResource || dtype == DType::kVariant;
}
// Whether elements can be copied as bytes.
constexpr bool IsPlain(DType dtype) { return dtype != DType::kString && !IsHandle(dtype); }
constexpr bool IsFloating(DType dtype) { return dtype == DType::kFloat || dtype == DType::kDouble; }

constexpr bool IsHalf(DType dtype) { return dtype == DType::kHalf || dtype == DType::kBfloat16; }
constexpr bool IsComplex(DType dtype) {
  return dtype == DType::kComplex64 || dtype == DType::kComplex128;
}

// Bytes in one element; 0 for a value that names no type.
int ElementSize(DType dtype);
// "float32", as in Python.
std::string ToString(DType dtype);
// The inverse of ToString(); kInvalid if there is none.
DType DTypeNamed(std::string_view name);
// The number for "DT_FLOAT" or "DT_FLOAT_REF", as in the text format; -1 if there is none.
int DTypeEnumerator(std::string_view name);

template <class T>
inline constexpr DType kDTypeOf = DType::kInvalid;
template <>
inline constexpr DType kDTypeOf<float> = DType::kFloat;
template <>
inline constexpr DType kDTypeOf<double> = DType::kDouble;
template <>
inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <>
inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <>
inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <>
inline constexpr DType kDTypeOf<uint8_t> = DType::kUint8;
template <>
inline constexpr DType kDTypeOf<uint16_t> = DType::kUint16;
template <>
inline constexpr DType kDTypeOf<uint32_t> = DType::kUint32;
template <>
inline constexpr DType kDTypeOf<uint64_t> = DType::kUint64;
template <>
inline constexpr DType kDTypeOf<std::complex<float>> = DType::kComplex64;
template <>
inline constexpr DType kDTypeOf<std::complex<double>> = DType::kComplex128;
template <>
inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <>
inline constexpr DType kDTypeOf<TString> = DType::kString;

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
