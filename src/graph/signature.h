#pragma once

#include <string_view>

#include "runnel/graph_def.h"

namespace runnel {

// Reads the notation of Op::signature:
//
//   Name(x: T, rest: N*int32, ref: &T) -> (y: T) {axis: int = 0, T: floats|int32 = float32}
//
// An attribute's kind is one of TensorFlow's ("int", "list(shape)"), or the dtypes or strings that
// it may be ("floats|bool", "list(indices)", "'SAME'|'VALID'"). Then may come its least value or
// length (">= 1") and its default. The groups of dtypes are floats, complexes, signed, unsigned,
// ints, indices, quantized, reals (floats and ints) and numbers (reals, complexes and quantized).
//
// An attribute that an argument names needs no declaration: it is any type, or a count of 1 or
// more.
OpDef ParseSignature(std::string_view signature);

// "int" for the kinds "list(int)" and "int".
constexpr std::string_view ElementKind(std::string_view kind) {
  return kind.starts_with("list(") ? kind.substr(5, kind.size() - 6) : kind;
}

}  // namespace runnel
