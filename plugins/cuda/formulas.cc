// The primitives of element-wise programs. All other element-wise ops are lowered to these before a
// GPU sees them.
#include "cuda/formulas.h"

#include <algorithm>

#include "core/dtype.h"

namespace runnel::cuda {
namespace {

enum Takes : uint8_t {
  kFloats = 1,
  kIntegers = 2,
  kBools = 4,
  kHalves = 8,
  kReals = kFloats | kIntegers
};

struct Primitive {
  std::string_view op;
  int takes;
  std::string_view expression;
};

constexpr Primitive kPrimitives[] = {
    {"Identity", kReals, "{0}"},
    {"Cast", kReals | kBools | kHalves, "Convert<{3}>({0})"},
    {"SelectV2", kBools, "{0} ? {1} : {2}"},

    {"AddV2", kReals, "{0} + {1}"},
    {"Sub", kReals, "{0} - {1}"},
    {"Mul", kReals, "{0} * {1}"},
    {"RealDiv", kReals, "Quotient<false>(a, {0}, {1})"},
    {"FloorDiv", kIntegers, "Quotient<true>(a, {0}, {1})"},
    {"DivNoNan", kFloats, "{1} == 0 ? 0 : {0} / {1}"},
    {"FloorMod", kFloats, "Modulo({0}, {1})"},
    {"TruncateMod", kFloats, "fmod({0}, {1})"},
    {"Maximum", kReals, "Larger({0}, {1})"},
    {"Minimum", kReals, "Smaller({0}, {1})"},
    {"Neg", kReals, "-{0}"},
    {"Abs", kFloats, "fabs({0})"},
    {"Abs", kIntegers, "{0} < 0 ? -{0} : {0}"},
    {"Sign", kFloats, "fabs({0}) > 0 ? copysign({3}(1), {0}) : fabs({0})"},
    {"Sign", kIntegers, "({0} > 0) - ({0} < 0)"},
    {"_CopySign", kFloats, "copysign({0}, {1})"},
    {"_WhereNonzero", kFloats, "{1} == 0 ? 0 : {0}"},
    {"_Truncate", kFloats, "trunc({0})"},
    {"Floor", kFloats, "floor({0})"},
    {"Ceil", kFloats, "ceil({0})"},
    {"Round", kFloats, "rint({0})"},

    {"Sqrt", kFloats, "sqrt({0})"},
    {"Rsqrt", kFloats, "1 / sqrt({0})"},
    {"Pow", kFloats, "pow({0}, {1})"},
    {"Exp", kFloats, "exp({0})"},
    {"Expm1", kFloats, "expm1({0})"},
    {"Log", kFloats, "log({0})"},
    {"Log1p", kFloats, "log1p({0})"},
    {"_LogAddExp", kFloats, "LogAddExp({0}, {1})"},
    {"_Hypot", kFloats, "hypot({0}, {1})"},
    {"Sin", kFloats, "sin({0})"},
    {"Cos", kFloats, "cos({0})"},
    {"Tan", kFloats, "tan({0})"},
    {"Asin", kFloats, "asin({0})"},
    {"Acos", kFloats, "acos({0})"},
    {"Atan", kFloats, "atan({0})"},
    {"Atan2", kFloats, "atan2({0}, {1})"},
    {"Sinh", kFloats, "sinh({0})"},
    {"Cosh", kFloats, "cosh({0})"},
    {"Tanh", kFloats, "tanh({0})"},
    {"Asinh", kFloats, "asinh({0})"},
    {"Acosh", kFloats, "acosh({0})"},
    {"Atanh", kFloats, "atanh({0})"},
    {"Erf", kFloats, "erf({0})"},
    {"Erfc", kFloats, "erfc({0})"},
    {"Lgamma", kFloats, "lgamma({0})"},

    {"Sigmoid", kFloats, "1 / (1 + exp(-{0}))"},
    {"_Swish", kFloats, "{0} / (1 + exp(-{0}))"},
    {"_Leaky", kFloats, "{0} > 0 ? {0} : {0} * {1}"},
    {"Elu", kFloats, "{0} < 0 ? expm1({0}) : {0}"},
    {"Softplus", kFloats, "LogAddExp({0}, {3}(0))"},
    {"ReluGrad", kReals, "{0} * {3}({1} > 0)"},

    {"_Equal", kReals | kBools, "{0} == {1}"},
    {"Less", kReals | kBools, "{0} < {1}"},
    {"LessEqual", kReals, "{0} <= {1}"},
    {"IsNan", kFloats, "{0} != {0}"},
    {"IsInf", kFloats, "fabs({0}) == Infinity()"},
    {"IsFinite", kFloats, "fabs({0}) < Infinity()"},
    {"LogicalAnd", kBools, "{0} && {1}"},
    {"LogicalOr", kBools, "{0} || {1}"},
    {"LogicalNot", kBools, "!{0}"},
    {"BitwiseAnd", kIntegers, "{0} & {1}"},
    {"BitwiseOr", kIntegers, "{0} | {1}"},
    {"BitwiseXor", kIntegers, "{0} ^ {1}"},
    {"Invert", kIntegers, "~{0}"},
    {"LeftShift", kIntegers, "{0} << ShiftCount({1})"},
    {"RightShift", kIntegers, "{0} >> ShiftCount({1})"},
};

struct Type {
  DType dtype;
  int kind;
  std::string_view name;
};

// The first of each size stands in for the dtypes that are missing.
constexpr Type kTypes[] = {
    {DType::kUint8, kIntegers, "uint8"},   {DType::kUint16, kIntegers, "uint16"},
    {DType::kUint32, kIntegers, "uint32"}, {DType::kUint64, kIntegers, "uint64"},
    {DType::kComplex128, 0, "Bytes16"},    {DType::kInt8, kIntegers, "int8"},
    {DType::kInt16, kIntegers, "short"},   {DType::kInt32, kIntegers, "int"},
    {DType::kInt64, kIntegers, "int64"},   {DType::kFloat, kFloats, "float"},
    {DType::kDouble, kFloats, "double"},   {DType::kBool, kBools, "bool"},
    {DType::kHalf, kHalves, "Half"},       {DType::kBfloat16, kHalves, "Bfloat16"},
};

}  // namespace

std::string_view ExpressionOf(std::string_view op, DType dtype) {
  const Type* type = std::ranges::find(kTypes, dtype, &Type::dtype);
  for (const Primitive& primitive : kPrimitives) {
    if (type != std::end(kTypes) && primitive.op == op && (primitive.takes & type->kind) != 0)
      return primitive.expression;
  }
  return {};
}

std::string_view TypeName(DType dtype) {
  const Type* type = std::ranges::find(kTypes, dtype, &Type::dtype);
  if (type != std::end(kTypes)) return type->name;
  return std::ranges::find(kTypes, ElementSize(dtype),
                           [](const Type& t) { return ElementSize(t.dtype); })
      ->name;
}

}  // namespace runnel::cuda
