#pragma once

#include <string_view>

#include "runnel/types.h"

namespace runnel::cuda {

// The expression that computes an element-wise op, in which {0}, {1} and {2} stand for its operands
// and {3} for the type of its result. Empty if there is none for a first operand of `dtype`.
std::string_view ExpressionOf(std::string_view op, DType dtype);

inline bool HasFormula(std::string_view op, DType dtype) {
  return !ExpressionOf(op, dtype).empty();
}

// In a kernel. Elements that no formula takes get a type of their size.
std::string_view TypeName(DType dtype);

}  // namespace runnel::cuda
