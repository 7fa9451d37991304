#include "core/dtype.h"

#include <iterator>

namespace runnel {
namespace {

struct Row {
  std::string_view name;
  std::string_view enumerator;
  int size;
};

// Indexed by DType.
constexpr Row kRows[] = {
    {"invalid", "DT_INVALID", 0},
    {"float32", "DT_FLOAT", 4},
    {"float64", "DT_DOUBLE", 8},
    {"int32", "DT_INT32", 4},
    {"uint8", "DT_UINT8", 1},
    {"int16", "DT_INT16", 2},
    {"int8", "DT_INT8", 1},
    {"string", "DT_STRING", sizeof(TString)},
    {"complex64", "DT_COMPLEX64", 8},
    {"int64", "DT_INT64", 8},
    {"bool", "DT_BOOL", 1},
    {"qint8", "DT_QINT8", 1},
    {"quint8", "DT_QUINT8", 1},
    {"qint32", "DT_QINT32", 4},
    {"bfloat16", "DT_BFLOAT16", 2},
    {"qint16", "DT_QINT16", 2},
    {"quint16", "DT_QUINT16", 2},
    {"uint16", "DT_UINT16", 2},
    {"complex128", "DT_COMPLEX128", 16},
    {"float16", "DT_HALF", 2},
    {"resource", "DT_RESOURCE", sizeof(Handle)},
    {"variant", "DT_VARIANT", sizeof(Handle)},
    {"uint32", "DT_UINT32", 4},
    {"uint64", "DT_UINT64", 8},
    // These can be held and moved, but nothing computes with them. Each takes a byte.
    {"float8_e5m2", "DT_FLOAT8_E5M2", 1},
    {"float8_e4m3fn", "DT_FLOAT8_E4M3FN", 1},
    {"float8_e4m3fnuz", "DT_FLOAT8_E4M3FNUZ", 1},
    {"float8_e4m3b11fnuz", "DT_FLOAT8_E4M3B11FNUZ", 1},
    {"float8_e5m2fnuz", "DT_FLOAT8_E5M2FNUZ", 1},
    {"int4", "DT_INT4", 1},
    {"uint4", "DT_UINT4", 1},
};
constexpr int kCount = std::size(kRows);

const Row* Find(DType dtype) {
  const int index = static_cast<int>(dtype);
  return index >= 0 && index < kCount ? &kRows[index] : nullptr;
}

}  // namespace

int ElementSize(DType dtype) {
  const Row* row = Find(dtype);
  return row ? row->size : 0;
}

std::string ToString(DType dtype) {
  const Row* row = Find(RemoveRef(dtype));
  if (!row) return fmt::format("dtype {}", static_cast<int>(dtype));
  return fmt::format("{}{}", row->name, IsRef(dtype) ? "_ref" : "");
}

DType DTypeNamed(std::string_view name) {
  for (int i = 0; i < kCount; ++i) {
    if (kRows[i].name == name) return DType{i};
  }
  return DType::kInvalid;
}

int DTypeEnumerator(std::string_view name) {
  const bool ref = name.ends_with("_REF");
  if (ref) name.remove_suffix(4);
  for (int i = 0; i < kCount; ++i) {
    if (kRows[i].enumerator == name) return ref ? i + kRefOffset : i;
  }
  return -1;
}

void FailUnsupported(DType dtype) {
  Fail(Code::kUnimplemented, "Runnel has no kernel for this op on {}", dtype);
}

}  // namespace runnel
