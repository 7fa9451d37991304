// Dtypes that are stored as others, or made of them. Each function leaves the rest as they are.
#pragma once

#include "core/dtype.h"

namespace runnel {

// The integer dtype that holds a quantized one.
constexpr DType Unquantized(DType dtype) {
  using enum DType;
  if (dtype == kQint8) return kInt8;
  if (dtype == kQuint8) return kUint8;
  if (dtype == kQint16) return kInt16;
  if (dtype == kQuint16) return kUint16;
  return dtype == kQint32 ? kInt32 : dtype;
}

// The unsigned dtype of a signed integer's or a bool's size.
constexpr DType Unsigned(DType dtype) {
  using enum DType;
  if (dtype == kInt8 || dtype == kBool) return kUint8;
  if (dtype == kInt16) return kUint16;
  if (dtype == kInt32) return kUint32;
  return dtype == kInt64 ? kUint64 : dtype;
}

// The dtype of a complex number's parts.
constexpr DType PartOf(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat;
  return dtype == DType::kComplex128 ? DType::kDouble : dtype;
}

// The complex dtype whose parts are float32 or float64.
constexpr DType ComplexOf(DType dtype) {
  if (dtype == DType::kFloat) return DType::kComplex64;
  return dtype == DType::kDouble ? DType::kComplex128 : dtype;
}

// Floats of any size, and complex numbers: the dtypes that have gradients.
constexpr bool IsInexact(DType dtype) { return IsFloating(PartOf(dtype)) || IsHalf(dtype); }

template <class T>
inline constexpr bool kIsComplex = IsComplex(kDTypeOf<T>);

}  // namespace runnel
