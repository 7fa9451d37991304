#include "ops/matrix_gradients.h"

#include "ops/matrices.h"

namespace runnel {
namespace {

// The indices before `index`, or those from it on, along the axis -1 or -2.
Term Cut(Term x, int axis, Term index, bool before) {
  const Term bounds = index.Like(0)("Pack", index, index);
  const int whole = axis == -1 ? 0b010 : 0b100;
  return x.With({{"ellipsis_mask", 1},
                 {"begin_mask", before ? 0b110 : whole},
                 {"end_mask", before ? whole : 0b110}},
                "StridedSlice", bounds, bounds, bounds("OnesLike"));
}
Term Before(Term x, int axis, Term index) { return Cut(x, axis, index, true); }
Term From(Term x, int axis, Term index) { return Cut(x, axis, index, false); }

Term Join(Term x, Term y, int axis) { return {x.builder(), x.builder().Concat({x, y}, axis)}; }

Term Solve(Term a, Term b, bool adjoint = false) {
  return a.With({{"adjoint", adjoint}}, "MatrixSolve", b);
}

Term SolveTriangular(Term a, Term b, bool lower, bool adjoint) {
  return a.With({{"lower", lower}, {"adjoint", adjoint}}, "MatrixTriangularSolve", b);
}

// The lower triangle with half the diagonal: with its adjoint, it adds up to a Hermitian `x`.
Term LowerHalf(Term x) { return WithDiagonal(Triangle(x, true), Diagonal(x) * 0.5); }

Term PlusAdjoint(Term x) { return x + Adjoint(x); }

// 1 / x, but 0 for 0.
Term SoftReciprocal(Term x) { return x / (x * x + 1e-20); }

// Element (i, j) is 1 / (x[j] - x[i]), or 0 if they are equal.
Term InverseGaps(Term x) {
  return WithDiagonal(SoftReciprocal(ExpandDims(x, -2) - ExpandDims(x, -1)), x("ZerosLike"));
}

// The outputs of a decomposition with its vectors, which the node may not have computed.
Values WithVectors(Builder& b, const Call& c, std::string_view attr) {
  if (c.Bool(attr)) return c.outputs;
  return b.Emit(c.op->name(), c.inputs, c.attrs.With({{attr, true}, {"full_matrices", false}}));
}

// The adjoint of the part of the gradient of the first `rank` singular vectors that points out of
// their span, if anything does.
Term OutOfSpan(Term vectors, Term gradient, Term rank) {
  const Term v = Before(vectors, -1, rank);
  const Term g = Before(gradient, -1, rank);
  const Term others =
      MatMul(MatMul(v, From(gradient, -1, rank), true), From(vectors, -1, rank), false, true);
  const Term outside = Adjoint(g) - MatMul(MatMul(g, v, true), v, false, true) - others;
  return outside * Dim(vectors, -2)("Greater", rank).As(v->dtype);
}

}  // namespace

Values InverseGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term inverse(b, c.outputs[0]);
  const bool adjoint = c.Bool("adjoint");
  return {-MatMul(inverse, MatMul({b, gradients[0]}, inverse, adjoint, !adjoint), !adjoint)};
}

Values CholeskyGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term factor(b, c.outputs[0]);
  const Term half =
      SolveTriangular(factor, LowerHalf(MatMul(factor, {b, gradients[0]}, true)), true, true);
  return {PlusAdjoint(SolveTriangular(factor, Adjoint(half), true, true)) * 0.5};
}

Values SolveGradient(Builder& b, const Call& c, const Values& gradients) {
  const bool adjoint = c.Bool("adjoint");
  const Term x(b, c.outputs[0]);
  const Term for_rhs(
      b, b(c.op->name(), {c.inputs[0], gradients[0]}, c.attrs.With({{"adjoint", !adjoint}})));
  const Term for_matrix =
      -(adjoint ? MatMul(x, for_rhs, false, true) : MatMul(for_rhs, x, false, true));
  if (c.Is("MatrixSolve")) return {for_matrix, for_rhs};
  return {SumToShapeOf(b, Triangle(for_matrix, c.Bool("lower")), c.inputs[0]),
          SumToShapeOf(b, for_rhs, c.inputs[1])};
}

// A tall matrix needs a solve with one of its Gram matrices, and a wide one with the other. The
// shape may not be known yet, so both are emitted, and the one that is not needed is cut to
// nothing.
Values LeastSquaresGradient(Builder& b, const Call& c, const Values& gradients) {
  const auto [a, rhs, regularizer] = Terms<3>(b, c.inputs);
  const Term x(b, c.outputs[0]);
  const Term g(b, gradients[0]);
  const Term shift = c.Bool("fast") ? regularizer.As(a->dtype) : a.Like(0);
  const Term for_rhs = Adjoint(a).With(c.attrs, "MatrixSolveLs", g, regularizer);
  const Term tall = Dim(a, -2)("GreaterEqual", Dim(a, -1));
  const Term rows = Where(tall, 0, Dim(a, -2));
  const Term columns = Where(tall, Dim(a, -1), 0);
  const Term left =
      Join(Solve(ShiftedGram(Before(a, -2, rows), false, shift), Before(rhs, -2, rows)),
           From(rhs - MatMul(a, x), -2, rows), -2);
  const Term right =
      Join(Solve(ShiftedGram(Before(a, -1, columns), true, shift), Before(g, -2, columns)),
           From(g - MatMul(a, for_rhs, true), -2, columns), -2);
  return {MatMul(left, right, false, true) - MatMul(for_rhs, x, false, true), for_rhs, nullptr};
}

Values DeterminantGradient(Builder& b, const Call& c, const Values& gradients) {
  Term scale(b, gradients.back());
  if (c.Is("MatrixDeterminant")) scale = scale * Term(b, c.outputs[0]).Conj();
  return {ExpandDims(ExpandDims(scale, -1), -1) *
          Term(b, c.inputs[0]).With({{"adjoint", true}}, "MatrixInverse")};
}

// The corner of any function of [[a, e], [0, a]] is its derivative at `a` in the direction `e`.
Values SquareRootGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term a(b, c.inputs[0]);
  const Term blocks =
      Join(Join(a, Adjoint({b, gradients[0]}), -1), Join(a("ZerosLike"), a, -1), -2);
  const Term n = Dim(a, -1);
  return {Adjoint(From(Before(blocks("MatrixSquareRoot"), -2, n), -1, n))};
}

// The columns of a wide matrix beyond its first square are q times those of r.
Values QrGradient(Builder& b, const Call& c, const Values& gradients) {
  const auto [q, r] = Terms<2>(b, c.outputs);
  const auto [of_q, of_r] = Terms<2>(b, gradients);
  if (const Shape& s = r->shape; s.has_rank() && s.back() >= 0 && s.end()[-2] > s.back())
    Fail(Code::kUnimplemented, "the full decomposition of a tall matrix has no gradient");
  const Term rank = Dim(q, -1);
  const Term square = Before(r, -1, rank);
  const Term beyond = From(of_r, -1, rank);
  const Term total = of_q + MatMul(From({b, c.inputs[0]}, -1, rank), beyond, false, true);
  const Term mixed = MatMul(square, Before(of_r, -1, rank), false, true) - MatMul(total, q, true);
  const Term rotated = total + MatMul(q, PlusAdjoint(LowerHalf(mixed)));
  return {Join(Adjoint(SolveTriangular(square, Adjoint(rotated), false, false)), MatMul(q, beyond),
               -1)};
}

Values SvdGradient(Builder& b, const Call& c, const Values& gradients) {
  const auto [s, all_u, all_v] = Terms<3>(b, WithVectors(b, c, "compute_uv"));
  auto [of_s, of_u, of_v] = Terms<3>(b, gradients);
  if (IsComplex(s->dtype)) of_s = of_s.Part("Real").As(s->dtype);
  if (!c.Bool("compute_uv")) return {MatMul(all_u * ExpandDims(of_s, -2), all_v, false, true)};
  const Term rank = Dim(s, -1);
  const Term u = Before(all_u, -1, rank);
  const Term v = Before(all_v, -1, rank);
  const Term along_u = MatMul(u, Before(of_u, -1, rank), true);
  const Term along_v = MatMul(v, Before(of_v, -1, rank), true);
  const Term gaps = InverseGaps(s * s);
  const Term inverse = SoftReciprocal(s);
  Term diagonal = of_s;
  if (IsComplex(s->dtype)) {
    // Only the difference between the phases of a pair of vectors is determined.
    const Term phase = Where(Dim(u, -2)("Greater", rank), Diagonal(along_u), -Diagonal(along_v));
    diagonal = diagonal + (phase - phase.Conj()) * inverse * 0.5;
  }
  const Term middle = WithDiagonal(PlusAdjoint(gaps * along_u) * ExpandDims(s, -2) +
                                       PlusAdjoint(gaps * along_v) * ExpandDims(s, -1),
                                   diagonal);
  const Term scale = ExpandDims(inverse, -1);
  const Term left = MatMul(u, middle) + Adjoint(OutOfSpan(all_u, of_u, rank) * scale);
  return {MatMul(left, v, false, true) + MatMul(u, OutOfSpan(all_v, of_v, rank) * scale)};
}

Values EigGradient(Builder& b, const Call& c, const Values& gradients) {
  const auto [e, v] = Terms<2>(b, WithVectors(b, c, "compute_v"));
  const auto [of_e, of_v] = Terms<2>(b, gradients);
  Term middle = of_e("MatrixDiag");
  if (c.Bool("compute_v")) {
    // The vectors keep their length.
    const Term along = MatMul(v, of_v, true);
    const Term stretch = ExpandDims(Diagonal(along).Part("Real").As(v->dtype), -2);
    middle = middle + InverseGaps(e).Conj() * (along - MatMul(v, v, true) * stretch);
  }
  const Term result = Solve(v, MatMul(middle, v, false, true), true);
  return {IsComplex(c.dtype(0)) ? result : result.Part("Real")};
}

Values HermitianEigGradient(Builder& b, const Call& c, const Values& gradients) {
  const auto [e, v] = Terms<2>(b, WithVectors(b, c, "compute_v"));
  const auto [of_e, of_v] = Terms<2>(b, gradients);
  Term middle = of_e("MatrixDiag");
  if (c.Bool("compute_v")) middle = middle + InverseGaps(e) * MatMul(v, of_v, true);
  // Only the lower triangle was read.
  return {LowerHalf(PlusAdjoint(MatMul(MatMul(v, middle), v, false, true)))};
}

}  // namespace runnel
