// Comparisons, logic and selection.
#include <cmath>

#include "ops/family.h"
#include "ops/pointwise.h"

namespace runnel {
namespace {

using Comparable = WordsAndComplexes::With<float, double, TString>;

template <class T>
void SelectLoop(const void* condition, const void* yes, const void* no, void* result,
                int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    // Loading both first lets the compiler blend vectors.
    const T a = static_cast<const T*>(yes)[i];
    const T b = static_cast<const T*>(no)[i];
    static_cast<T*>(result)[i] = static_cast<const uint8_t*>(condition)[i] ? a : b;
  }
}

MapFunction SelectFunction(const Call& c) {
  return DispatchStorage(c.dtype(1), [&]<class T>() -> MapFunction {
    if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
      return VectorSelect(sizeof(T));
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      return {.loop = SelectLoop<T>, .nanoseconds = 0.2F};
    } else {
      FailUnsupported(c.dtype(1));
    }
  });
}

void SelectShape(Call& c) {
  const Shape& condition = c.shape(0);
  c.out() = Unify(c.shape(1), c.shape(2));
  if (condition.rank() == 1 && c.out().rank() > 1) {
    Unify(condition, {c.out()[0]});
  } else if (condition.rank() > 0) {
    c.out() = Unify(c.out(), condition);
  }
}

// where(x > 0, x, x * slope), as PReLU is often written.
Lowered RecognizeLeaky(Builder& b, const Call& c) {
  Value* x = c.inputs[1];
  const Call* test = c.inputs[0]->From("Less");
  const Call* scaled = c.inputs[2]->From("Mul");
  if (!IsFloating(x->dtype) || !test || !scaled || test->inputs[1] != x ||
      test->inputs[0]->AsNumber() != 0 || test->shape(0).rank() > 0)
    return {};
  if (std::ranges::count(scaled->inputs, x) == 0) return {};
  return b("_Leaky", {x, scaled->inputs[scaled->inputs[0] == x]});
}

Lowered LowerSelect(Builder& b, const Call& c) {
  return c.shape(0).has_rank() && c.shape(0).rank() == c.out().rank() ? b("SelectV2", c.inputs)
                                                                      : Lowered();
}

Lowered ExpandSelect(Builder& b, const Call& c) {
  Shape aligned = c.shape(0);
  while (aligned.rank() < c.out().rank()) aligned.Append(1);
  return b("SelectV2", {b.Reshape(c.inputs[0], aligned), c.inputs[1], c.inputs[2]});
}

// Equal and NotEqual may be told to answer, rather than fail, when the shapes do not broadcast.
template <bool kEqual>
Lowered LowerEquality(Builder& b, const Call& c) {
  if (!c.Bool("incompatible_shape_error")) {
    try {
      Broadcast(c.shape(0), c.shape(1));
    } catch (const Error&) {
      return b.Constant(Tensor::Scalar(DType::kBool, !kEqual));
    }
  }
  Value* equal = b("_Equal", c.inputs);
  return kEqual ? equal : b("LogicalNot", {equal});
}

constexpr Op kOps[] = {
    {.signature = "Equal(x: T, y: T) -> (z: bool) {incompatible_shape_error: bool = true}",
     .summary = "x == y.",
     .lower = LowerEquality<true>},
    {.signature = "NotEqual(x: T, y: T) -> (z: bool) {incompatible_shape_error: bool = true}",
     .summary = "x != y.",
     .lower = LowerEquality<false>},
    {.signature = "_Equal(x: T, y: T) -> (z: bool)",
     .summary = "x == y, for shapes that must broadcast.",
     .map = Pointwise<Comparable>([](const auto& a, const auto& b) { return a == b; })},
    {.signature = "Less(x: T, y: T) -> (z: bool) {T: reals}",
     .summary = "x < y.",
     .map = Pointwise<Reals>([](auto a, auto b) { return a < b; })},
    {.signature = "LessEqual(x: T, y: T) -> (z: bool) {T: reals}",
     .summary = "x <= y.",
     .map = Pointwise<Reals>([](auto a, auto b) { return a <= b; })},
    {.signature = "Greater(x: T, y: T) -> (z: bool) {T: reals}",
     .summary = "x > y.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("Less", {c.inputs[1], c.inputs[0]});
     }},
    {.signature = "GreaterEqual(x: T, y: T) -> (z: bool) {T: reals}",
     .summary = "x >= y.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("LessEqual", {c.inputs[1], c.inputs[0]});
     }},
    {.signature = "IsNan(x: T) -> (y: bool) {T: floats}",
     .summary = "Whether x is NaN.",
     .map = Pointwise<Floats>([](auto a) { return std::isnan(a); })},
    {.signature = "IsFinite(x: T) -> (y: bool) {T: floats}",
     .summary = "Whether x is neither NaN nor infinite.",
     .map = Pointwise<Floats>([](auto a) { return std::isfinite(a); })},
    {.signature = "LogicalAnd(x: bool, y: bool) -> (z: bool)",
     .summary = "x and y.",
     .map = Pointwise<Types<uint8_t>>(std::bit_and())},
    {.signature = "LogicalOr(x: bool, y: bool) -> (z: bool)",
     .summary = "x or y.",
     .map = Pointwise<Types<uint8_t>>(std::bit_or())},
    {.signature = "LogicalNot(x: bool) -> (y: bool)",
     .summary = "Not x.",
     .map = Pointwise<Types<uint8_t>>([](uint8_t a) { return a == 0; })},
    {.signature = "SelectV2(condition: bool, t: T, e: T) -> (output: T)",
     .summary = "t where the condition holds, and e elsewhere, with broadcasting.",
     .lower = RecognizeLeaky,
     .map = SelectFunction,
     .traits = kTakesHalves},
    {.signature = "Select(condition: bool, t: T, e: T) -> (output: T)",
     .summary =
         "t where the condition holds, and e elsewhere; a vector condition picks whole rows.",
     .shape = SelectShape,
     .lower = LowerSelect,
     .expand = ExpandSelect},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
