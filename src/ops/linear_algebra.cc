// Ops on the matrices in the last two axes.
#include <limits>
#include <numeric>

#include "kernels/factor.h"
#include "kernels/inverse.h"
#include "kernels/product.h"
#include "ops/family.h"

namespace runnel {
namespace {

void SquareMatrices(Call& c) {
  const Shape& in = c.out() = c.ShapeOfLeastRank(0, 2);
  Require(Shape{in.back()}.CompatibleWith({in.end()[-2]}),
          "expected square matrices, got the shape {}", in);
}

Shape BatchOf(const Shape& shape) { return shape.Slice(0, shape.rank() - 2); }

template <bool kBroadcasts>
void SolveShape(Call& c) {
  SquareMatrices(c);
  const Shape& rhs = c.ShapeOfLeastRank(1, 2);
  const int64_t n = Unify({c.shape(0).back()}, {rhs.end()[-2]})[0];
  c.out() = (kBroadcasts ? Broadcast : Unify)(BatchOf(c.shape(0)), BatchOf(rhs))
                .Append(n)
                .Append(rhs.back());
}

// Calls work.operator()<T>(i) for each matrix of the output. One matrix alone has the threads to
// itself.
void ForEachMatrix(const Context& x, const auto& work) {
  const Shape& out = x.out().shape();
  const int64_t count = BatchOf(out).count();
  const int64_t n = out.end()[-2];
  Dispatch(Floats{}, x.out().dtype(), [&]<class T> {
    const double each = ProductNanoseconds<T>(n, n, out.back()) + 15 * static_cast<double>(n);
    ParallelFor(count, each * static_cast<double>(count), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) work.template operator()<T>(i);
    });
  });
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

void RunCholesky(Context& x) {
  const int64_t n = x.in(0).shape().back();
  ForEachMatrix(x, [&]<class T>(int64_t i) {
    T* out = x.out<T>() + i * n * n;
    if (Cholesky(x.in<T>(0) + i * n * n, n, out)) return;
    for (int64_t k = 0; k < n * n; ++k)
      out[k] = k % n <= k / n ? std::numeric_limits<T>::quiet_NaN() : 0;
  });
}

template <bool kTriangular>
Kernel PrepareSolve(const Call& c) {
  const auto positions = [&](int i) {
    return AllOffsets(StridedView::Dense(BatchOf(c.shape(i))).BroadcastTo(BatchOf(c.out())));
  };
  const bool adjoint = c.Bool("adjoint");
  const bool lower = kTriangular && c.Bool("lower") != adjoint;
  return [=, matrices = positions(0), sides = positions(1), n = c.shape(0).back(),
          columns = c.out().back()](Context& x) {
    ForEachMatrix(x, [&]<class T>(int64_t i) {
      const Strided<const T> given = {x.in<T>(0) + matrices[i] * n * n, n, 1};
      const Strided<const T> a = adjoint ? given.Transposed() : given;
      T* out = x.out<T>() + i * n * columns;
      std::copy_n(x.in<T>(1) + sides[i] * n * columns, n * columns, out);
      if (!kTriangular)
        return Require(Solve(a, n, out, columns), "Input matrix is not invertible.");
      SolveTriangular(a, lower, n, out, columns);
    });
  };
}

void BandShape(Call& c) {
  c.out() = c.ShapeOfLeastRank(0, 2);
  for (const int i : {1, 2}) {
    const int64_t width = c.ValueAsInt(i).value_or(0);
    Require(c.out().end()[i - 3] < 0 || width <= c.out().end()[i - 3],
            "{} diagonals do not fit the shape {}", width, c.out());
  }
}

Lowered ExpandBand(Builder& b, const Call& c) {
  const Shape shape = c.out().Slice(c.out().rank() - 2);
  const int64_t below = c.value(1)->ToInt();
  const int64_t above = c.value(2)->ToInt();
  const Tensor mask(DType::kBool, shape);
  for (int64_t i = 0; i < mask.count(); ++i) {
    const int64_t diagonal = i % shape[1] - i / shape[1];
    mask.data<bool>()[i] = (below < 0 || -diagonal <= below) && (above < 0 || diagonal <= above);
  }
  return b("SelectV2", {b.Constant(mask), c.inputs[0], b.Scalar(c.inputs[0], 0)});
}

constexpr Op kOps[] = {
    {.signature = "MatrixInverse(input: T) -> (output: T) {adjoint: bool = false, T: "
                  "complexes|float32|float64|float16}",
     .summary = "The inverse of each matrix, or of its transpose. A singular matrix is an error.",
     .shape = SquareMatrices,
     .expand = ExpandInverse},
    {.signature = "_Invert(input: T) -> (output: T)",
     .summary = "The inverse of each matrix.",
     .shape = SquareMatrices,
     .run = RunInvert},
    {.signature = "Cholesky(input: T) -> (output: T) {T: complexes|float32|float64|float16}",
     .summary =
         "The lower factor L of each matrix L * transpose(L); NaN if it is not positive definite.",
     .shape = SquareMatrices,
     .run = RunCholesky},
    {.signature = "MatrixSolve(matrix: T, rhs: T) -> (output: T) {adjoint: bool = false, T: "
                  "complexes|float32|float64|float16}",
     .summary = "Solves matrix * output = rhs. A singular matrix is an error.",
     .shape = SolveShape<false>,
     .prepare = PrepareSolve<false>},
    {.signature = "MatrixTriangularSolve(matrix: T, rhs: T) -> (output: T) {lower: bool = true, "
                  "adjoint: bool = false, T: floats|complexes}",
     .summary = "Solves matrix * output = rhs, reading only one triangle of the matrix.",
     .shape = SolveShape<true>,
     .prepare = PrepareSolve<true>},
    {.signature = "MatrixBandPart(input: T, num_lower: Tindex, num_upper: Tindex) -> (band: T) "
                  "{Tindex: indices = int64}",
     .summary = "Keeps some diagonals below and above the main one, or all for a negative count.",
     .shape = BandShape,
     .expand = ExpandBand},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
