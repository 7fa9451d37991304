// The types of tensors' elements.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runnel/tstring.h"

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

// The shared_name with which each run of a VarHandleOp gives a new variable, that lasts for as long
// as its handle does.
inline constexpr const char* kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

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

// Bytes in one element; 0 for a value that names no type.
int ElementSize(DType dtype);
// "float32", as in Python.
std::string ToString(DType dtype);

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

// TensorFlow's names.
using DataType = DType;
using DataTypeVector = std::vector<DType>;
using tstring = TString;
inline constexpr DType DT_INVALID = DType::kInvalid;
inline constexpr DType DT_FLOAT = DType::kFloat;
inline constexpr DType DT_DOUBLE = DType::kDouble;
inline constexpr DType DT_HALF = DType::kHalf;
inline constexpr DType DT_BFLOAT16 = DType::kBfloat16;
inline constexpr DType DT_COMPLEX64 = DType::kComplex64;
inline constexpr DType DT_COMPLEX128 = DType::kComplex128;
inline constexpr DType DT_INT8 = DType::kInt8;
inline constexpr DType DT_INT16 = DType::kInt16;
inline constexpr DType DT_INT32 = DType::kInt32;
inline constexpr DType DT_INT64 = DType::kInt64;
inline constexpr DType DT_UINT8 = DType::kUint8;
inline constexpr DType DT_UINT16 = DType::kUint16;
inline constexpr DType DT_UINT32 = DType::kUint32;
inline constexpr DType DT_UINT64 = DType::kUint64;
inline constexpr DType DT_QINT8 = DType::kQint8;
inline constexpr DType DT_QINT16 = DType::kQint16;
inline constexpr DType DT_QINT32 = DType::kQint32;
inline constexpr DType DT_QUINT8 = DType::kQuint8;
inline constexpr DType DT_QUINT16 = DType::kQuint16;
inline constexpr DType DT_BOOL = DType::kBool;
inline constexpr DType DT_STRING = DType::kString;
inline constexpr DType DT_RESOURCE = DType::kResource;
inline constexpr DType DT_VARIANT = DType::kVariant;

}  // namespace runnel
