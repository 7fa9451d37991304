// Inverses and solves. A complex problem becomes a real one of twice the size.
#include <limits>

#include "kernels/decompositions.h"
#include "kernels/factor.h"
#include "kernels/inverse.h"
#include "kernels/product.h"
#include "kernels/substitution.h"
#include "ops/family.h"
#include "ops/matrices.h"
#include "ops/matrix_gradients.h"

namespace runnel {
namespace {

void SquareShape(Call& c) { c.out() = SquareMatrices(c); }

template <bool kBroadcasts>
void SolveShape(Call& c) {
  const Shape a = SquareMatrices(c);
  const Shape& rhs = c.ShapeOfLeastRank(1, 2);
  const int64_t n = Unify({a.back()}, {rhs.end()[-2]})[0];
  c.out() =
      (kBroadcasts ? Broadcast : Unify)(BatchOf(a), BatchOf(rhs)).Append(n).Append(rhs.back());
}

void LeastSquaresShape(Call& c) {
  const Shape& a = c.ShapeOfLeastRank(0, 2);
  const Shape& rhs = c.ShapeOfLeastRank(1, 2);
  Unify({a.end()[-2]}, {rhs.end()[-2]});
  c.out() = Unify(BatchOf(a), BatchOf(rhs)).Append(a.back()).Append(rhs.back());
  if (c.arity() < 3) return;
  c.ShapeOfRank(2, 0);
  if (const Tensor* shift = c.value(2))
    Require(shift->ToDouble() >= 0, "l2_regularizer must not be negative, but is {}",
            shift->ToDouble());
}

Term Alternate(Term x, int axis, int first) {
  StridedView view = StridedView::Dense(x->shape);
  axis += view.rank();
  view.Narrow(axis, first, view.dims[axis] / 2, 2);
  return {x.builder(), x.builder().View(x, std::move(view))};
}

// Each x + iy becomes the block [[x, -y], [y, x]], which keeps products, adjoints and definiteness.
// The diagonal of a `hermitian` matrix is taken to be real.
Term RealMatrix(Term a, bool hermitian = false) {
  if (!IsComplex(a->dtype)) return a;
  if (hermitian) a = WithDiagonal(a, Diagonal(a).Part("Real").As(a->dtype));
  return AsReals(Interleave(a.Conj(), TimesI(a.Conj()), -2));
}

// The first column of each of those blocks is enough for a right-hand side.
Term RealColumns(Term a) {
  return IsComplex(a->dtype) ? Interleave(a.Part("Real"), a.Part("Imag"), -2) : a;
}

Value* FromRealColumns(Term x, DType dtype) {
  return IsComplex(dtype) ? Alternate(x, -2, 0).PlusI(Alternate(x, -2, 1)) : x;
}

Value* FromRealMatrix(Term x, DType dtype) {
  return IsComplex(dtype) ? FromRealColumns(Alternate(x, -1, 0), dtype) : x;
}

Lowered ExpandInverse(Builder& b, const Call& c) {
  const Term inverse(b, FromRealMatrix(RealMatrix({b, c.inputs[0]})("_Invert"), c.dtype(0)));
  return {c.Bool("adjoint") ? Adjoint(inverse) : inverse};
}

// For an op that has a kernel for real matrices, and reads them as Hermitian.
Value* OfHermitian(Term a, std::string_view op, const Attrs& attrs) {
  return FromRealMatrix(RealMatrix(a, true).With(attrs, op), a->dtype);
}

Value* SolveTriangle(Term a, Term rhs, bool lower, bool adjoint) {
  const DType dtype = a->dtype;
  // With so few columns, making the real matrix would take longer than the solve.
  constexpr int64_t kMostSubstituted = 8;
  if (IsComplex(dtype) && rhs->shape.back() <= kMostSubstituted)
    return a.With({{"adjoint", adjoint}, {"lower", lower}}, "_Substitute", rhs);
  if (IsComplex(dtype)) {
    // The real matrix is triangular only if the diagonal is real, so each row is divided by it.
    if (std::exchange(adjoint, false)) std::tie(a, lower) = std::pair(Adjoint(a), !lower);
    const Term scale = ExpandDims(Diagonal(a)("Reciprocal"), -1);
    a = a * scale;
    rhs = rhs * scale;
  }
  const Attrs attrs = {{"adjoint", adjoint}, {"triangular", true}, {"lower", lower}};
  return FromRealColumns(RealMatrix(a).With(attrs, "_Solve", RealColumns(rhs)), dtype);
}

Lowered ExpandSolve(Builder& b, const Call& c) {
  const auto [a, rhs] = Terms<2>(b, c.inputs);
  return FromRealColumns(RealMatrix(a).With(c.attrs, "_Solve", RealColumns(rhs)), c.dtype(0));
}

// The fast way solves the smaller of the two normal equations.
Lowered ExpandLeastSquares(Builder& b, const Call& c) {
  if (c.shape(0).count() == 0) return b.Constant(Tensor::Zeros(c.out_dtype(), c.out()));
  const Term a = RealMatrix({b, c.inputs[0]});
  const Term rhs = RealColumns({b, c.inputs[1]});
  if (!c.Bool("fast")) return FromRealColumns(a("_LeastSquares", rhs), c.dtype(0));
  const bool tall = a->shape.end()[-2] >= a->shape.back();
  const Term factor =
      ShiftedGram(a, tall, a.Like(c.value(2)->ToDouble())).With({{"strict", true}}, "_Cholesky");
  const Term half(b, SolveTriangle(factor, tall ? MatMul(a, rhs, true) : rhs, true, false));
  const Term x(b, SolveTriangle(factor, half, true, true));
  return FromRealColumns(tall ? x : MatMul(a, x, true), c.dtype(0));
}

// Calls work.operator()<T>(i) for each matrix of the output.
void ForEachResult(const Context& x, const auto& work) {
  const Shape& out = x.out().shape();
  const int64_t n = out.end()[-2];
  Dispatch(Floats{}, x.out().dtype(), [&]<class T> {
    ForEachMatrix(BatchOf(out).count(),
                  ProductNanoseconds<T>(n, n, out.back()) + 15 * static_cast<double>(n),
                  [&](int64_t i) { work.template operator()<T>(i); });
  });
}

template <bool kPositive>
void RunInvert(Context& x) {
  const int64_t n = x.in(0).shape().back();
  Dispatch(Floats{}, x.in(0).dtype(), [&]<class T> {
    (kPositive ? InvertPositive<T> : Invert<T>)(x.in<T>(0), x.out<T>(), x.in(0).count() / (n * n),
                                                n);
  });
}

Kernel PrepareCholesky(const Call& c) {
  return [n = c.shape(0).back(), strict = c.Bool("strict")](Context& x) {
    ForEachResult(x, [&]<class T>(int64_t i) {
      T* out = x.out<T>() + i * n * n;
      if (Cholesky(x.in<T>(0) + i * n * n, n, out)) return;
      Require(!strict, "the matrix lacks full rank; use fast=false or a larger l2_regularizer");
      for (int64_t k = 0; k < n * n; ++k)
        out[k] = k % n <= k / n ? std::numeric_limits<T>::quiet_NaN() : 0;
    });
  };
}

// For each matrix of the output, the one of this input that it comes from.
auto Positions(const Call& c, int input) {
  return AllOffsets(StridedView::Dense(BatchOf(c.shape(input))).BroadcastTo(BatchOf(c.out())));
}

Kernel PrepareSubstitute(const Call& c) {
  return
      [matrices = Positions(c, 0), sides = Positions(c, 1), n = c.shape(0).back(),
       columns = c.out().back(), adjoint = c.Bool("adjoint"), lower = c.Bool("lower")](Context& x) {
        for (int64_t i = 0; i < std::ssize(sides); ++i)
          CopyElements(x.in(1), sides[i] * n * columns, x.out(), i * n * columns, n * columns);
        Dispatch(Complexes{}, x.out().dtype(), [&]<class T> {
          ForEachMatrix(std::ssize(sides) * columns, static_cast<double>(n * (n + 40)) / 4,
                        [&](int64_t k) {
                          const int64_t i = k / columns;
                          Substitute(x.in<T>(0) + matrices[i] * n * n, n, lower, adjoint,
                                     x.out<T>() + i * n * columns + k % columns, columns);
                        });
        });
      };
}

Kernel PrepareSolve(const Call& c) {
  return [matrices = Positions(c, 0), sides = Positions(c, 1), n = c.shape(0).back(),
          columns = c.out().back(), adjoint = c.Bool("adjoint"), lower = c.Bool("lower"),
          triangular = c.Bool("triangular")](Context& x) {
    ForEachResult(x, [&]<class T>(int64_t i) {
      const Strided<const T> given = {x.in<T>(0) + matrices[i] * n * n, n, 1};
      const Strided<const T> a = adjoint ? given.Transposed() : given;
      T* out = x.out<T>() + i * n * columns;
      std::copy_n(x.in<T>(1) + sides[i] * n * columns, n * columns, out);
      if (!triangular) return Require(Solve(a, n, out, columns), "Input matrix is not invertible.");
      SolveTriangular(a, lower != adjoint, n, out, columns);
    });
  };
}

void RunLeastSquares(Context& x) {
  const int64_t rows = x.in(0).shape().end()[-2];
  const int64_t columns = x.in(0).shape().back();
  const int64_t sides = x.in(1).shape().back();
  ForEachResult(x, [&]<class T>(int64_t i) {
    SolveLeastSquares(x.in<T>(0) + i * rows * columns, rows, columns, x.in<T>(1) + i * rows * sides,
                      sides, x.out<T>() + i * columns * sides);
  });
}

constexpr Op kOps[] = {
    {.signature = "MatrixInverse(input: T) -> (output: T) {adjoint: bool = false, T: "
                  "complexes|float32|float64|float16}",
     .summary = "The inverse of each matrix, or of its adjoint. A singular matrix is an error.",
     .shape = SquareShape,
     .expand = ExpandInverse,
     .gradient = InverseGradient,
     .traits = kWidensHalves},
    {.signature = "_InvertPositive(input: T) -> (output: T) {T: floats|complexes}",
     .summary = "The inverse of each Hermitian matrix, from its lower triangle. One that is not "
                "positive definite is an error.",
     .shape = SquareShape,
     .expand = [](Builder& b, const Call& c) -> Lowered {
       return OfHermitian({b, c.inputs[0]}, "_InvertSymmetric", {});
     },
     .traits = kWidensHalves},
    {.signature = "Cholesky(input: T) -> (output: T) {T: complexes|float32|float64|float16}",
     .summary = "The Cholesky decomposition: the lower factor L of each matrix L * adjoint(L); NaN "
                "if that is not positive definite.",
     .shape = SquareShape,
     .expand = [](Builder& b, const Call& c) -> Lowered {
       return OfHermitian({b, c.inputs[0]}, "_Cholesky", {});
     },
     .gradient = CholeskyGradient,
     .traits = kWidensHalves},
    {.signature = "MatrixSolve(matrix: T, rhs: T) -> (output: T) {adjoint: bool = false, T: "
                  "complexes|float32|float64|float16}",
     .summary = "Solves matrix * output = rhs. A singular matrix is an error.",
     .shape = SolveShape<false>,
     .expand = ExpandSolve,
     .gradient = SolveGradient,
     .traits = kWidensHalves},
    {.signature = "MatrixTriangularSolve(matrix: T, rhs: T) -> (output: T) {lower: bool = true, "
                  "adjoint: bool = false, T: floats|complexes}",
     .summary = "Solves matrix * output = rhs, reading only one triangle of the matrix.",
     .shape = SolveShape<true>,
     .expand = [](Builder& b, const Call& c) -> Lowered {
       return SolveTriangle({b, c.inputs[0]}, {b, c.inputs[1]}, c.Bool("lower"), c.Bool("adjoint"));
     },
     .gradient = SolveGradient,
     .traits = kWidensHalves},
    {.signature = "MatrixSolveLs(matrix: T, rhs: T, l2_regularizer: float64) -> (output: T) {T: "
                  "complexes|float32|float64|float16, fast: bool = true}",
     .summary =
         "Solves matrix * output = rhs by least squares; `l2_regularizer` counts only with `fast`.",
     .shape = LeastSquaresShape,
     .expand = ExpandLeastSquares,
     .gradient = LeastSquaresGradient,
     .traits = kWidensHalves},
    {.signature = "_Invert(input: T) -> (output: T)",
     .summary = "The inverse of each real matrix.",
     .shape = SquareShape,
     .run = RunInvert<false>},
    {.signature = "_InvertSymmetric(input: T) -> (output: T)",
     .summary = "_InvertPositive of real matrices.",
     .shape = SquareShape,
     .run = RunInvert<true>},
    {.signature = "_Cholesky(input: T) -> (output: T) {strict: bool = false}",
     .summary = "Cholesky of real matrices. If strict, it fails where that gives NaN.",
     .shape = SquareShape,
     .prepare = PrepareCholesky},
    {.signature = "_Solve(matrix: T, rhs: T) -> (output: T) {adjoint: bool = false, triangular: "
                  "bool = false, lower: bool = false}",
     .summary = "MatrixSolve or MatrixTriangularSolve of real matrices.",
     .shape = SolveShape<true>,
     .prepare = PrepareSolve},
    {.signature = "_Substitute(matrix: T, rhs: T) -> (output: T) {adjoint: bool, lower: bool}",
     .summary = "MatrixTriangularSolve of complex matrices, a column at a time.",
     .shape = SolveShape<true>,
     .prepare = PrepareSubstitute},
    {.signature = "_LeastSquares(matrix: T, rhs: T) -> (output: T)",
     .summary = "The least squares solution of least norm, for real matrices of any rank.",
     .shape = LeastSquaresShape,
     .run = RunLeastSquares},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
