#pragma once

#include <cstdint>

#include "core/dtype.h"
#include "kernels/map.h"

namespace runnel {

// The element-wise functions that have vector code for float and double.
enum class Simd : uint8_t {
  kNone,
  // Of two operands.
  kAdd,
  kSub,
  kMul,
  kDiv,
  kDivNoNan,
  kMaximum,
  kMinimum,
  kWherePositive,  // a times 1 if b > 0, else times 0.
  kWhereNonzero,   // a if b != 0, else 0.
  kLeaky,          // a if a > 0, else a * b.
  // Of one.
  kNeg,
  kAbs,
  kSign,
  kTruncate,
  kFloor,
  kCeil,
  kRound,
  kSqrt,
  kRsqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSin,
  kCos,
  kTanh,
  kSigmoid,
  kErf,
  kErfc,
  kElu,
  kSoftplus,
  kSwish,
  // Of one, and rarer.
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kLgamma,
  kDigamma,
  kNdtri,
  kBesselI0e,
  kBesselI1e,
  // Of two, and rarer.
  kPow,
  kRemainder,  // With the sign of a.
  kModulo,     // With the sign of b.
  kAtan2,
  kHypot,
  kLogAddExp,  // The last.
};

// `dtype` is float or double.
MapFunction VectorFunction(Simd function, DType dtype);

// a ? b : c, for a bool and elements of 4 or 8 bytes.
MapFunction VectorSelect(int element_size);

}  // namespace runnel
