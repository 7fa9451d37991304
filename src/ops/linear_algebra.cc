// Ops on the square matrices in the last two axes.
#include <numeric>

#include "kernels/inverse.h"
#include "ops/family.h"

namespace runnel {
namespace {

void SquareMatrices(Call& c) {
  const Shape& in = c.out() = c.ShapeOfLeastRank(0, 2);
  Require(Shape{in.back()}.CompatibleWith({in[in.rank() - 2]}),
          "expected square matrices, got the shape {}", in);
}

Lowered ExpandInverse(Builder& b, const Call& c) {
  Value* inverse = b("_Invert", c.inputs);
  if (!c.Bool("adjoint")) return inverse;
  Ints order(c.out().rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.end()[-1], order.end()[-2]);
  return b.Transpose(inverse, order);
}

void RunInvert(Context& x) {
  const int64_t n = x.in(0).shape().back();
  Dispatch(Floats{}, x.in(0).dtype(),
           [&]<class T> { Invert(x.in<T>(0), x.out<T>(), x.in(0).count() / (n * n), n); });
}

constexpr Op kOps[] = {
    {.signature = "MatrixInverse(input: T) -> (output: T) {adjoint: bool = false}",
     .summary = "The inverse of each matrix, or of its transpose. A singular matrix is an error.",
     .shape = SquareMatrices,
     .expand = ExpandInverse},
    {.signature = "_Invert(input: T) -> (output: T)",
     .summary = "The inverse of each matrix.",
     .shape = SquareMatrices,
     .run = RunInvert},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
