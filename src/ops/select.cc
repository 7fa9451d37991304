// Choosing between two tensors, element by element.
#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

struct Choose {
  // Taking both by value lets the compiler blend vectors.
  template <class T>
  T operator()(uint8_t condition, T yes, T no) const {
    return condition ? yes : no;
  }
};

MapFunction SelectFunction(const Call& c) {
  const int size = ElementSize(c.dtype(1));
  if (size == 1) return Vectorized<Choose, uint8_t, uint8_t>();
  if (size == 2) return Vectorized<Choose, uint16_t, uint8_t, uint16_t>();
  if (size == 4 || size == 8) return VectorSelect(size);
  if (c.dtype(1) != DType::kComplex128) FailUnsupported(c.dtype(1));
  return {.loop = FormulaLoop<Choose, std::complex<double>, uint8_t, std::complex<double>>};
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

Lowered LowerSelectV2(Builder& b, const Call& c) {
  return IsPlain(c.dtype(1)) ? RecognizeLeaky(b, c)
                             : b("_SelectObjects", c.inputs, {{"T", c.dtype(1)}});
}

Values SelectV2Gradient(Builder& b, const Call& c, const Values& gradients) {
  const Term condition(b, c.inputs[0]);
  const Term g(b, gradients[0]);
  return {nullptr, SumToShapeOf(b, Where(condition, g, 0), c.inputs[1]),
          SumToShapeOf(b, Where(condition, 0, g), c.inputs[2])};
}

void SelectShape(Call& c) {
  const Shape& condition = c.shape(0);
  c.out() = Unify(c.shape(1), c.shape(2));
  if (condition.rank() == 1 && c.out().rank() > 1) {
    c.out()[0] = Unify(condition, {c.out()[0]})[0];
  } else if (condition.rank() > 1 || (condition.rank() == 1 && c.out().has_rank())) {
    c.out() = Unify(c.out(), condition);
  }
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

Values SelectGradient(Builder& b, const Call& c, const Values& gradients) {
  Value* zeros = b("ZerosLike", {c.inputs[1]});
  return {nullptr, b("Select", {c.inputs[0], gradients[0], zeros}),
          b("Select", {c.inputs[0], zeros, gradients[0]})};
}

constexpr Op kOps[] = {
    {.signature = "SelectV2(condition: bool, t: T, e: T) -> (output: T)",
     .summary = "`t` where the condition holds, and `e` elsewhere, with broadcasting.",
     .lower = LowerSelectV2,
     .map = SelectFunction,
     .gradient = SelectV2Gradient,
     .traits = kTakesHalves},
    {.signature = "Select(condition: bool, t: T, e: T) -> (output: T)",
     .summary =
         "`t` where the condition holds, and `e` elsewhere; a vector condition picks whole rows.",
     .shape = SelectShape,
     .lower = LowerSelect,
     .expand = ExpandSelect,
     .gradient = SelectGradient,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
