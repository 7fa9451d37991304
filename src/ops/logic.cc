// Comparisons, and logic on bools and bits.
#include <cmath>
#include <limits>

#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

// Equal and NotEqual may be told to answer, rather than fail, when the shapes do not broadcast.
// What they are then waits for the shapes.
bool Broadcasts(const Call& c) {
  const Shape& a = c.shape(0);
  const Shape& b = c.shape(1);
  for (int i = a.rank() - 1, j = b.rank() - 1; i >= 0 && j >= 0; --i, --j) {
    if (a[i] != 1 && b[j] != 1 && (a[i] != b[j] || a[i] == kUnknownDim)) return false;
  }
  return a.rank() == 0 || b.rank() == 0 || (a.has_rank() && b.has_rank());
}

bool MustCompare(const Call& c) { return c.Bool("incompatible_shape_error") || Broadcasts(c); }

void EqualityShape(Call& c) {
  if (MustCompare(c)) {
    c.out() = Broadcast(c.shape(0), c.shape(1));
  } else if (c.shape(0).known() && c.shape(1).known()) {
    c.out() = Shape();
  }
}

template <bool kEqual>
Lowered LowerEquality(Builder& b, const Call& c) {
  if (!MustCompare(c))
    return c.IsStatic() ? b.Constant(Tensor::Scalar(DType::kBool, !kEqual)) : Lowered();
  Value* equal = b("_Equal", c.inputs);
  return kEqual ? equal : b("LogicalNot", {equal});
}

template <class T>
bool Same(const T& a, const T& b) {
  if constexpr (kIsComplex<T>) {
    return int{a.real() == b.real()} & int{a.imag() == b.imag()};  // No branch, so it vectorises.
  } else {
    return a == b;
  }
}

Lowered LowerApproximateEqual(Builder& b, const Call& c) {
  const Term difference = Term(b, c.inputs[0]) - Term(b, c.inputs[1]);
  return {difference("Abs")("LessEqual", c.Float("tolerance"))};
}

// A shift by less than nothing, or by the whole width or more, is clamped.
template <class T>
int ShiftCount(T count) {
  return static_cast<int>(std::clamp<T>(count, 0, 8 * sizeof(T) - 1));
}

constexpr Op kOps[] = {
    {.signature = "Equal(x: T, y: T) -> (z: bool) {incompatible_shape_error: bool = true}",
     .summary = "Whether x == y, element by element, with broadcasting.",
     .shape = EqualityShape,
     .lower = LowerEquality<true>,
     .expand = LowerEquality<true>,
     .gradient = NoGradient},
    {.signature = "NotEqual(x: T, y: T) -> (z: bool) {incompatible_shape_error: bool = true}",
     .summary = "Whether x != y, element by element, with broadcasting.",
     .shape = EqualityShape,
     .lower = LowerEquality<false>,
     .expand = LowerEquality<false>,
     .gradient = NoGradient},
    {.signature = "_Equal(x: T, y: T) -> (z: bool)",
     .summary = "x == y, for shapes that must broadcast.",
     .map = Pointwise<WordsAndComplexes::With<float, double, TString>>(
         [](const auto& a, const auto& b) { return Same(a, b); })},
    {.signature =
         "ApproximateEqual(x: T, y: T) -> (z: bool) {T: numbers, tolerance: float = 1e-05}",
     .summary = "Whether |x - y| <= `tolerance`, element by element.",
     .shape = [](Call& c) { c.out() = Unify(c.shape(0), c.shape(1)); },
     .lower = LowerApproximateEqual,
     .gradient = NoGradient},
    {.signature = "Less(x: T, y: T) -> (z: bool) {T: reals}",
     .summary = "Whether x < y, element by element, with broadcasting.",
     .map = Pointwise<Reals>(std::less()),
     .gradient = NoGradient},
    {.signature = "LessEqual(x: T, y: T) -> (z: bool) {T: reals}",
     .summary = "Whether x <= y, element by element, with broadcasting.",
     .map = Pointwise<Reals>(std::less_equal()),
     .gradient = NoGradient},
    {.signature = "Greater(x: T, y: T) -> (z: bool) {T: reals}",
     .summary = "Whether x > y, element by element, with broadcasting.",
     .lower = Composed([](Term x, Term y) { return y("Less", x); }),
     .gradient = NoGradient},
    {.signature = "GreaterEqual(x: T, y: T) -> (z: bool) {T: reals}",
     .summary = "Whether x >= y, element by element, with broadcasting.",
     .lower = Composed([](Term x, Term y) { return y("LessEqual", x); }),
     .gradient = NoGradient},
    {.signature = "IsNan(x: T) -> (y: bool) {T: floats}",
     .summary = "Whether x is NaN.",
     .map = Pointwise<Floats>([](auto a) { return std::isnan(a); })},
    {.signature = "IsInf(x: T) -> (y: bool) {T: floats}",
     .summary = "Whether x is infinite.",
     .map = Pointwise<Floats>(
         []<class T>(T a) { return std::abs(a) == std::numeric_limits<T>::infinity(); })},
    {.signature = "IsFinite(x: T) -> (y: bool) {T: floats}",
     .summary = "Whether x is neither NaN nor infinite.",
     .map = Pointwise<Floats>(
         []<class T>(T a) { return std::abs(a) < std::numeric_limits<T>::infinity(); })},

    {.signature = "LogicalAnd(x: bool, y: bool) -> (z: bool)",
     .summary = "Whether both x and y are true, element by element, with broadcasting.",
     .map = Pointwise<Words>(std::bit_and()),
     .gradient = NoGradient},
    {.signature = "LogicalOr(x: bool, y: bool) -> (z: bool)",
     .summary = "Whether x or y is true, element by element, with broadcasting.",
     .map = Pointwise<Words>(std::bit_or()),
     .gradient = NoGradient},
    {.signature = "LogicalNot(x: bool) -> (y: bool)",
     .summary = "Whether x is false, element by element.",
     .map = Pointwise<Types<uint8_t>>(std::logical_not()),
     .gradient = NoGradient},
    {.signature = "BitwiseAnd(x: T, y: T) -> (z: T) {T: ints}",
     .summary = "The bits that are set in both x and y.",
     .map = Pointwise<Words>(std::bit_and()),
     .gradient = NoGradient},
    {.signature = "BitwiseOr(x: T, y: T) -> (z: T) {T: ints}",
     .summary = "The bits that are set in x or y.",
     .map = Pointwise<Words>(std::bit_or()),
     .gradient = NoGradient},
    {.signature = "BitwiseXor(x: T, y: T) -> (z: T) {T: ints}",
     .summary = "The bits in which x and y differ.",
     .map = Pointwise<Words>(std::bit_xor()),
     .gradient = NoGradient},
    {.signature = "Invert(x: T) -> (y: T) {T: ints}",
     .summary = "Flips every bit.",
     .map = Pointwise<Words>(std::bit_not()),
     .gradient = NoGradient},
    {.signature = "LeftShift(x: T, y: T) -> (z: T) {T: ints}",
     .summary = "Moves the bits of x up by y places.",
     .map = Pointwise<Integers>([](auto a, auto b) { return a << ShiftCount(b); }),
     .gradient = NoGradient},
    {.signature = "RightShift(x: T, y: T) -> (z: T) {T: ints}",
     .summary = "Moves the bits of x down by y places, and keeps its sign.",
     .map = Pointwise<Integers>([](auto a, auto b) { return a >> ShiftCount(b); }),
     .gradient = NoGradient},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
