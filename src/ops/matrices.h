// What the ops on the matrices in the last two axes share.
#pragma once

#include "ops/term_axes.h"
#include "runnel/function_ref.h"

namespace runnel {

inline Shape BatchOf(const Shape& shape) { return shape.Slice(0, shape.rank() - 2); }

// The shape of the first input, which must hold square matrices.
Shape SquareMatrices(const Call& c);

// Calls work(i) for each of `count` matrices. One matrix alone has the threads to itself.
void ForEachMatrix(int64_t count, double nanoseconds_each, FunctionRef<void(int64_t)> work);

// These need all shapes: the rows, or the columns, of `x` and `y` in turn; each complex number as
// two reals side by side, and back.
Term Interleave(Term x, Term y, int axis);
Term AsReals(Term x);
Term AsComplexes(Term x);

inline Term TimesI(Term x) { return (-x.Part("Imag")).PlusI(x.Part("Real")); }

// These emit only public ops, and need no shapes.
Term Transposed(Term x);
Term Adjoint(Term x);
Term MatMul(Term x, Term y, bool adjoint_x = false, bool adjoint_y = false);
Term Diagonal(Term x);
Term WithDiagonal(Term x, Term diagonal);
// Zeros above the diagonal, or below it.
Term Triangle(Term x, bool lower);
// adjoint(x) * x, or x * adjoint(x), plus `shift` on the diagonal.
Term ShiftedGram(Term x, bool adjoint_first, Term shift);

}  // namespace runnel
