// The gradients of solves and decompositions. For complex numbers they are conjugated, as all are.
#pragma once

#include "graph/builder.h"

namespace runnel {

Values InverseGradient(Builder& b, const Call& c, const Values& gradients);
Values CholeskyGradient(Builder& b, const Call& c, const Values& gradients);
// Of MatrixSolve and MatrixTriangularSolve.
Values SolveGradient(Builder& b, const Call& c, const Values& gradients);
Values LeastSquaresGradient(Builder& b, const Call& c, const Values& gradients);
// Of MatrixDeterminant and LogMatrixDeterminant.
Values DeterminantGradient(Builder& b, const Call& c, const Values& gradients);
Values SquareRootGradient(Builder& b, const Call& c, const Values& gradients);
Values QrGradient(Builder& b, const Call& c, const Values& gradients);
Values SvdGradient(Builder& b, const Call& c, const Values& gradients);
Values EigGradient(Builder& b, const Call& c, const Values& gradients);
Values HermitianEigGradient(Builder& b, const Call& c, const Values& gradients);

}  // namespace runnel
