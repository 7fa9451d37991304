// Decompositions of the matrices in the last two axes, and what follows from them.
#include "kernels/decompositions.h"

#include <limits>

#include "kernels/factor.h"
#include "ops/family.h"
#include "ops/matrices.h"
#include "ops/matrix_gradients.h"

namespace runnel {
namespace {

// One matrix of a call's input, and its part of each output.
template <class T>
struct Problem {
  // Null if the output is not wanted.
  template <class Element = T>
  Element* out(int i) const {
    return x.out(i).count() == 0 ? nullptr : x.out<Element>(i) + x.out(i).count() / count * index;
  }

  const Context& x;
  int64_t index, count, rows, columns;
  const T* a;
};

// `cost` is the time of a problem of order n, in nanoseconds per n^3.
void ForEachProblem(const Context& x, double cost, const auto& solve) {
  const Shape& shape = x.in(0).shape();
  const int64_t count = BatchOf(shape).count();
  const int64_t rows = shape.end()[-2];
  const int64_t columns = shape.back();
  const auto size = static_cast<double>(rows * columns);
  Dispatch(Inexact{}, x.in(0).dtype(), [&]<class T> {
    ForEachMatrix(count, cost * (size * static_cast<double>(std::min(rows, columns) + 30) + 300),
                  [&](int64_t i) {
                    solve(Problem<T>{x, i, count, rows, columns, x.in<T>(0) + i * rows * columns});
                  });
  });
}

// An empty matrix has any basis.
template <class T>
void WriteIdentity(T* out, int64_t n) {
  for (int64_t i = 0; out && i < n * n; ++i) out[i] = i % (n + 1) == 0;
}

template <class T>
bool Factor(const Problem<T>& p, T* factors, int64_t* order) {
  if (p.rows == 0) return true;
  if constexpr (kIsComplex<T>) {
    return FactorComplexLu(p.a, p.rows, factors, order);
  } else {
    return FactorLu(p.a, p.rows, factors, order);
  }
}

void RunLu(Context& x) {
  ForEachProblem(x, 0.1, [&]<class T>(const Problem<T>& p) {
    Ints order(p.rows);
    Require(Factor(p, p.out(0), order.data()), "Input is not invertible.");
    Dispatch(Indices{}, x.out(1).dtype(),
             [&]<class Index> { std::ranges::copy(order, p.template out<Index>(1)); });
  });
}

// The determinant's sign, or phase, and the logarithm of its magnitude.
template <class T>
std::pair<T, double> LogDeterminant(const Problem<T>& p) {
  const int64_t n = p.rows;
  const Buffer room(DType::kUint8, n * (n + 2) * std::max(sizeof(T), sizeof(int64_t)));
  auto* order = static_cast<int64_t*>(room.data());
  auto* factors = reinterpret_cast<T*>(order + RoundUp(n, 2));
  if (!Factor(p, factors, order)) {
    const T* end = p.a + n * n;
    const T* bad = std::find_if(p.a, end, [](T a) { return !std::isfinite(std::abs(a)); });
    if (bad == end) return {0, -std::numeric_limits<double>::infinity()};
    return {0, std::numeric_limits<double>::quiet_NaN()};
  }
  T sign = 1;
  double log = 0;
  for (int64_t i = 0; i < n; ++i) {
    const T pivot = factors[i * n + i];
    sign *= std::isinf(std::abs(pivot)) ? T(std::copysign(1, std::real(pivot)))
                                        : pivot / std::abs(pivot);
    log += std::log(static_cast<double>(std::abs(pivot)));
    for (; order[i] != i; sign = -sign) std::swap(order[i], order[order[i]]);
  }
  return {sign, log};
}

void RunDeterminant(Context& x) {
  ForEachProblem(x, 0.1, [&]<class T>(const Problem<T>& p) {
    const auto [sign, log] = LogDeterminant(p);
    const bool apart = x.call().outputs.size() == 2;
    *p.out(0) = apart ? sign : sign * static_cast<RealOf<T>>(std::exp(log));
    if (apart) *p.out(1) = static_cast<RealOf<T>>(log);
  });
}

void DeterminantShape(Call& c) {
  for (Value* output : c.outputs) output->shape = BatchOf(SquareMatrices(c));
}

// The lesser of the last two dimensions.
int64_t MostRank(const Shape& shape) {
  return shape.back() == 0 || shape.end()[-2] == 0 ? 0 : std::min(shape.back(), shape.end()[-2]);
}

// Of orthonormal columns along the axis -1 or -2 of the input.
Shape BasisShape(const Call& c, int axis) {
  const Shape& a = c.ShapeOfLeastRank(0, 2);
  const int64_t length = a.end()[axis];
  return BatchOf(a).Append(length).Append(c.Bool("full_matrices") ? length : MostRank(a));
}

void QrShape(Call& c) {
  c.out(0) = BasisShape(c, -2);
  c.out(1) = BatchOf(c.out(0)).Append(c.out(0).back()).Append(c.shape(0).back());
}

void RunQr(Context& x) {
  ForEachProblem(x, 0.3, [&](const auto& p) {
    if (p.columns == 0) return WriteIdentity(p.out(0), p.rows);
    FactorQr(p.a, p.rows, p.columns, x.out(0).shape().back(), p.out(0), p.out(1));
  });
}

void SvdShape(Call& c) {
  c.out(0) = BatchOf(c.ShapeOfLeastRank(0, 2)).Append(MostRank(c.shape(0)));
  for (const int i : {1, 2}) c.out(i) = c.Bool("compute_uv") ? BasisShape(c, i - 3) : Shape{0};
}

// A matrix far from square is first cut down to the triangle of its QR decomposition. The bounds
// are those of TensorFlow's Eigen, since this changes the vectors' signs.
Lowered ExpandSvd(Builder& b, const Call& c) {
  const bool wide = c.shape(0).end()[-2] < c.shape(0).back();
  const int64_t rank = MostRank(c.shape(0));
  const int64_t length = c.shape(0).end()[wide ? -1 : -2];
  if (rank < 16 || length / 4 <= rank) return b.Emit("_Svd", c.inputs, c.attrs);
  const Term a = wide ? Adjoint({b, c.inputs[0]}) : Term(b, c.inputs[0]);
  // Squares of the elements must not overflow.
  const Term size = IsComplex(a->dtype) ? a.Part("ComplexAbs") : a("Abs");
  const Term scale = size.With({{"keep_dims", true}}, "Max", Term(b, b.Vector({-2, -1})))(
                             "Maximum", std::numeric_limits<float>::min())
                         .As(a->dtype);
  const bool full = c.Bool("full_matrices") && c.Bool("compute_uv");
  const auto [q, r] = Terms<2>(b, b.Emit("Qr", {a / scale}, {{"full_matrices", full}}));
  const int last = a->shape.rank() - 1;
  Values parts = b.Emit("_Svd", {b.Narrow(r, last - 1, 0, rank)}, c.attrs);
  parts[0] = Term(b, parts[0]) * Term(b, b.Reshape(scale, scale->shape.Slice(0, last)));
  if (!c.Bool("compute_uv")) return parts;
  parts[1] = MatMul({b, b.Narrow(q, last, 0, rank)}, {b, parts[1]});
  if (full) parts[1] = b.Concat({parts[1], b.Narrow(q, last, rank, length - rank)}, last);
  if (wide) std::swap(parts[1], parts[2]);
  return parts;
}

Kernel PrepareSvd(const Call& c) {
  return [full = c.Bool("full_matrices")](Context& x) {
    ForEachProblem(x, 3, [&](const auto& p) {
      if (p.rows > 0 && p.columns > 0)
        return FindSingularValues(p.a, p.rows, p.columns, full, p.out(0), p.out(1), p.out(2));
      WriteIdentity(p.out(1), p.rows);
      WriteIdentity(p.out(2), p.columns);
    });
  };
}

void EigenShape(Call& c) {
  const Shape a = SquareMatrices(c);
  c.out(0) = a.Slice(0, a.rank() - 1);
  c.out(1) = c.Bool("compute_v") ? a : Shape{0};
  Require(PartOf(c.dtype(0)) == PartOf(c.out_dtype()), "{} and {} differ in precision", c.dtype(0),
          c.out_dtype());
}

void RequireConverged(bool converged) {
  Require(converged, "the eigenvalues did not converge; the input may not be finite");
}

void RunEig(Context& x) {
  ForEachProblem(x, 3, []<class T>(const Problem<T>& p) {
    using Complex = std::complex<RealOf<T>>;
    RequireConverged(
        FindEigenvalues(p.a, p.rows, p.template out<Complex>(0), p.template out<Complex>(1)));
  });
}

void RunHermitianEig(Context& x) {
  ForEachProblem(x, 1, [](const auto& p) {
    RequireConverged(FindHermitianEigenvalues(p.a, p.rows, p.out(0), p.out(1)));
  });
}

void RunSquareRoot(Context& x) {
  ForEachProblem(x, 3, [](const auto& p) { FindSquareRoot(p.a, p.rows, p.out(0)); });
}

constexpr Op kOps[] = {
    {.signature = "Lu(input: T) -> (lu: T, p: output_idx_type) {T: "
                  "complexes|float32|float64|float16, output_idx_type: indices = int32}",
     .summary = "The LU decomposition of each matrix: both factors in one, and the order of its "
                "rows in L * U.",
     .shape =
         [](Call& c) {
           c.out(0) = SquareMatrices(c);
           c.out(1) = c.out(0).Slice(0, c.out(0).rank() - 1);
         },
     .run = RunLu,
     .traits = kWidensHalves},
    {.signature =
         "MatrixDeterminant(input: T) -> (output: T) {T: complexes|float32|float64|float16}",
     .summary = "The determinant of each matrix.",
     .shape = DeterminantShape,
     .run = RunDeterminant,
     .gradient = DeterminantGradient,
     .traits = kWidensHalves},
    {.signature = "LogMatrixDeterminant(input: T) -> (sign: T, log_abs_determinant: T) {T: "
                  "complexes|float32|float64|float16}",
     .summary = "The sign of each matrix's determinant, and the logarithm of its magnitude.",
     .shape = DeterminantShape,
     .run = RunDeterminant,
     .gradient = DeterminantGradient,
     .traits = kWidensHalves},
    {.signature = "Qr(input: T) -> (q: T, r: T) {full_matrices: bool = false, T: "
                  "complexes|float32|float64|float16}",
     .summary = "The QR decomposition of each matrix: orthonormal columns times an upper triangle.",
     .shape = QrShape,
     .run = RunQr,
     .gradient = QrGradient,
     .traits = kWidensHalves},
    {.signature = "Svd(input: T) -> (s: T, u: T, v: T) {compute_uv: bool = true, full_matrices: "
                  "bool = false, T: complexes|float32|float64|float16}",
     .summary = "The singular value decomposition of each matrix: u * diag(s) * adjoint(v), the "
                "largest value first.",
     .shape = SvdShape,
     .expand = ExpandSvd,
     .gradient = SvdGradient,
     .traits = kWidensHalves},
    {.signature = "_Svd(input: T) -> (s: T, u: T, v: T) {compute_uv: bool = true, full_matrices: "
                  "bool = false}",
     .summary = "Svd, in one step.",
     .shape = SvdShape,
     .prepare = PrepareSvd},
    {.signature = "Eig(input: T) -> (e: Tout, v: Tout) {compute_v: bool = true, T: "
                  "complexes|float32|float64, Tout: complexes}",
     .summary = "The eigenvalues of each matrix, and its eigenvectors as columns.",
     .shape = EigenShape,
     .run = RunEig,
     .gradient = EigGradient},
    {.signature = "SelfAdjointEigV2(input: T) -> (e: T, v: T) {compute_v: bool = true, T: "
                  "complexes|float32|float64|float16}",
     .summary = "The eigenvalues, least first, and eigenvectors of symmetric or Hermitian "
                "matrices, from their lower triangles.",
     .shape = EigenShape,
     .run = RunHermitianEig,
     .gradient = HermitianEigGradient,
     .traits = kWidensHalves},
    {.signature =
         "MatrixSquareRoot(input: T) -> (output: T) {T: complexes|float32|float64|float16}",
     .summary = "The principal square root of each matrix.",
     .shape = [](Call& c) { c.out() = SquareMatrices(c); },
     .run = RunSquareRoot,
     .gradient = SquareRootGradient,
     .traits = kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
