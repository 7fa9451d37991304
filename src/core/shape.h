// Arithmetic on shapes.
#pragma once

#include "core/error.h"
#include "runnel/tensor_shape.h"

namespace runnel {

// "[2,-1,3]", for lists that are not shapes.
std::string ListToString(IntSpan values);

// Arithmetic on dimensions: unknown if an operand is; throws on overflow.
int64_t AddDims(int64_t a, int64_t b);
int64_t MultiplyDims(int64_t a, int64_t b);
// Also throws if there is a remainder. `divisor` is positive.
int64_t DivideDim(int64_t dim, int64_t divisor);

// What holds of a tensor that has both shapes. Throws if none can.
Shape Unify(const Shape& a, const Shape& b);
// The shape of an element-wise result, by NumPy's rules. Throws if there is none.
Shape Broadcast(const Shape& a, const Shape& b);
// `axis` counted from the front. Throws unless -rank <= axis < rank.
int NormalizeAxis(int64_t axis, int rank);

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t multiple) { return CeilDiv(a, multiple) * multiple; }

}  // namespace runnel

template <>
struct fmt::formatter<runnel::Shape> : runnel::ToStringFormatter {};
