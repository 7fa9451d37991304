#include "types.h"

#include <algorithm>

namespace runnel_octave {
namespace {

template <class A>
constexpr Type Stored(TF_DataType dtype, const char* name, builtin_type_t builtin) {
  using T = typename A::element_type;
  const auto read = [](const octave_value& value, void* to) {
    const A array = octave_value_extract<A>(value);
    std::copy_n(array.data(), array.numel(), static_cast<T*>(to));
  };
  const auto make = [](const void* from, const dim_vector& size) {
    // An array that allocated for itself would first fill its memory with zeros.
    Array<T> array(std::allocator<T>().allocate(size.safe_numel()), size);
    std::uninitialized_copy_n(static_cast<const T*>(from), array.numel(), array.fortran_vec());
    return octave_value(A(array));
  };
  return {dtype, name, builtin, read, make};
}

// Of two with one class, the first is that class's own.
constexpr Type kTypes[] = {
    Stored<FloatNDArray>(TF_FLOAT, "TF_FLOAT", btyp_float),
    Stored<NDArray>(TF_DOUBLE, "TF_DOUBLE", btyp_double),
    Stored<FloatComplexNDArray>(TF_COMPLEX64, "TF_COMPLEX64", btyp_float_complex),
    Stored<ComplexNDArray>(TF_COMPLEX128, "TF_COMPLEX128", btyp_complex),
    Stored<boolNDArray>(TF_BOOL, "TF_BOOL", btyp_bool),
    Stored<int8NDArray>(TF_INT8, "TF_INT8", btyp_int8),
    Stored<int16NDArray>(TF_INT16, "TF_INT16", btyp_int16),
    Stored<int32NDArray>(TF_INT32, "TF_INT32", btyp_int32),
    Stored<int64NDArray>(TF_INT64, "TF_INT64", btyp_int64),
    Stored<uint8NDArray>(TF_UINT8, "TF_UINT8", btyp_uint8),
    Stored<uint16NDArray>(TF_UINT16, "TF_UINT16", btyp_uint16),
    Stored<uint32NDArray>(TF_UINT32, "TF_UINT32", btyp_uint32),
    Stored<uint64NDArray>(TF_UINT64, "TF_UINT64", btyp_uint64),
    Stored<int8NDArray>(TF_QINT8, "TF_QINT8", btyp_int8),
    Stored<int16NDArray>(TF_QINT16, "TF_QINT16", btyp_int16),
    Stored<int32NDArray>(TF_QINT32, "TF_QINT32", btyp_int32),
    Stored<uint8NDArray>(TF_QUINT8, "TF_QUINT8", btyp_uint8),
    Stored<uint16NDArray>(TF_QUINT16, "TF_QUINT16", btyp_uint16),
    {TF_STRING, "TF_STRING"},
    {TF_HALF, "TF_HALF"},
    {TF_BFLOAT16, "TF_BFLOAT16"},
    {TF_RESOURCE, "TF_RESOURCE"},
    {TF_VARIANT, "TF_VARIANT"},
};

constexpr int kReferenceOffset = 100;

}  // namespace

const Type& TypeOf(TF_DataType dtype) {
  for (const Type& type : kTypes)
    if (type.dtype == dtype % kReferenceOffset) return type;
  throw Failure{"the dtype " + std::to_string(dtype) + " is not supported", TF_UNIMPLEMENTED};
}

const Type& TypeOf(const octave_value& array) {
  // A permutation matrix is the one kind of numbers that reports no built-in type.
  const builtin_type_t builtin = array.is_perm_matrix() ? btyp_double : array.builtin_type();
  for (const Type& type : kTypes)
    if (type.read && type.builtin == builtin) return type;
  throw Failure{
      "expected a numeric, logical or character array, or a cell array of strings; got a " +
      array.class_name()};
}

std::string ClassName(const Type& type) { return type.make(nullptr, {0, 0}).class_name(); }

const Type& TypeNamed(const std::string& name) {
  for (const Type& type : kTypes)
    if (name == type.name || (type.read && name == ClassName(type))) return type;
  throw Failure{"'" + name + "' is neither a dtype, such as TF_FLOAT, nor a class, such as single"};
}

}  // namespace runnel_octave
