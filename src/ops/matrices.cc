#include "ops/matrices.h"

#include "core/thread_pool.h"

namespace runnel {

Shape SquareMatrices(const Call& c) {
  const Shape& in = c.ShapeOfLeastRank(0, 2);
  Require(Shape{in.back()}.CompatibleWith({in.end()[-2]}),
          "expected square matrices, got the shape {}", in);
  const int64_t n = std::max(in.back(), in.end()[-2]);
  return BatchOf(in).Append(n).Append(n);
}

void ForEachMatrix(int64_t count, double nanoseconds_each, FunctionRef<void(int64_t)> work) {
  ParallelFor(count, nanoseconds_each * static_cast<double>(count),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) work(i);
              });
}

Term Interleave(Term x, Term y, int axis) {
  Shape shape = x->shape;
  shape[shape.rank() + axis] *= 2;
  return {x.builder(), x.builder().Reshape(x.With({{"axis", axis}}, "Pack", y), shape)};
}

Term AsReals(Term x) {
  Shape shape = x->shape;
  shape[shape.rank() - 1] *= 2;
  return {x.builder(), x.builder().Reshape(x.With({{"type", PartOf(x->dtype)}}, "Bitcast"), shape)};
}

Term AsComplexes(Term x) {
  Shape shape = x->shape;
  shape[shape.rank() - 1] /= 2;
  return Term(x.builder(), x.builder().Reshape(x, shape.Append(2)))
      .With({{"type", ComplexOf(x->dtype)}}, "Bitcast");
}

Term Transposed(Term x) { return x.With({{"equation", "...ij->...ji"}}, "Einsum"); }

Term Adjoint(Term x) { return Transposed(x.Conj()); }

Term MatMul(Term x, Term y, bool adjoint_x, bool adjoint_y) {
  return x.With({{"adj_x", adjoint_x}, {"adj_y", adjoint_y}}, "BatchMatMulV2", y);
}

Term Diagonal(Term x) { return x("MatrixDiagPart"); }

Term WithDiagonal(Term x, Term diagonal) { return x("MatrixSetDiag", diagonal); }

Term Triangle(Term x, bool lower) {
  return x("MatrixBandPart", Int32(x.builder(), lower ? -1 : 0),
           Int32(x.builder(), lower ? 0 : -1));
}

Term ShiftedGram(Term x, bool adjoint_first, Term shift) {
  const Term gram = MatMul(x, x, adjoint_first, !adjoint_first);
  return WithDiagonal(gram, Diagonal(gram) + shift);
}

}  // namespace runnel
