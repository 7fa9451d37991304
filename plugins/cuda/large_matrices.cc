// Large matrices, one at a time. cuSOLVER factors them, and the rest is done by cuBLAS, in ways
// that skip the zeros of triangles. To both libraries, a row-major matrix is its own transpose.
#include <algorithm>

#include "cuda/source.h"

namespace runnel::cuda {
namespace {

// A column-major matrix, or a part of one.
template <class T>
struct Matrix {
  Matrix At(int64_t row, int64_t column) const { return {data + column * stride + row, stride}; }

  T* data;
  int64_t stride;
};

template <class T>
class Blas {
 public:
  explicit Blas(cublasHandle_t handle) : handle_(handle) {}

  // x = a \ x, or x / a on the right. `x` is rows x columns.
  void Solve(cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
             cublasDiagType_t diagonal, Matrix<T> a, Matrix<T> x, int64_t rows,
             int64_t columns) const {
    Check(Either(cublasStrsm_64, cublasDtrsm_64)(handle_, side, fill, op, diagonal, rows, columns,
                                                 &kOne, a.data, a.stride, x.data, x.stride));
  }

  // Turns the identity `x` into the inverse of a lower triangle, by halves.
  void InvertLower(cublasDiagType_t diagonal, Matrix<T> a, Matrix<T> x, int64_t n) const {
    if (n <= kBlock)
      return Solve(CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, diagonal, a, x, n, n);
    const int64_t half = RoundUp(n / 2, 128);
    InvertLower(diagonal, a, x, half);
    InvertLower(diagonal, a.At(half, half), x.At(half, half), n - half);
    const Matrix<T> corner = x.At(half, 0);
    const auto multiply = [&](cublasSideMode_t side, const T* factor, Matrix<T> triangle,
                              Matrix<T> other) {
      Check(Either(cublasStrmm_64, cublasDtrmm_64)(
          handle_, side, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n - half, half,
          factor, triangle.data, triangle.stride, other.data, other.stride, corner.data,
          corner.stride));
    };
    multiply(CUBLAS_SIDE_RIGHT, &kOne, x, a.At(half, 0));
    multiply(CUBLAS_SIDE_LEFT, &kMinusOne, x.At(half, half), corner);
  }

  // The lower triangle of transpose(x) * x, for a lower triangle `x` with zeros above it.
  void Square(Matrix<T> x, Matrix<T> out, int64_t n) const {
    for (int64_t top = 0; top < n; top += kBlock) {
      const int64_t rows = std::min(kBlock, n - top);
      Check(Either(cublasSgemm_64, cublasDgemm_64)(
          handle_, CUBLAS_OP_T, CUBLAS_OP_N, rows, top + rows, n - top, &kOne, x.At(top, top).data,
          x.stride, x.At(top, 0).data, x.stride, &kZero, out.At(top, 0).data, out.stride));
    }
  }

 private:
  static constexpr int64_t kBlock = 512;
  static constexpr T kZero = 0, kOne = 1, kMinusOne = -1;

  static auto Either(auto for_float, auto for_double) {
    return std::get<std::is_same_v<T, double>>(std::pair(for_float, for_double));
  }

  cublasHandle_t handle_;
};

enum Transposition : uint8_t { kWhole, kFactor, kSymmetric };  // As in kernels/transpose.cuh.

template <class T>
class Lowerer {
 public:
  Lowerer(Lowering& lowering, const Operation& operation)
      : lowering_(lowering),
        context_(lowering.context),
        input_(operation.inputs[0]),
        out_(operation.outputs[0]),
        batch_(input_.view.dims[0]),
        n_(input_.view.dims[1]) {
    switch (operation.kind) {
      case Kind::kInvert:
        Invert();
        break;
      case Kind::kInvertPositive:
        InvertPositive();
        break;
      case Kind::kCholesky: {
        const auto [factor, failures] = FactorCholesky();
        Transpose(kFactor, factor, out_, &failures);
        break;
      }
      case Kind::kLu:
        Transpose(kWhole, FactorLu(Transposed(), operation.outputs[1], false), out_);
        break;
      default:
        Solve(operation.kind, operation.inputs[1]);
    }
  }

 private:
  static constexpr cudaDataType kType = std::is_same_v<T, double> ? CUDA_R_64F : CUDA_R_32F;

  Operand NewMatrices() { return lowering_.program.Add(input_.dtype, input_.view.dims); }

  // Adds a step that calls work(blas, first, second) for each pair of matrices.
  void ForEach(const Operand& first, Use::Mode mode, const Operand& second, auto work) {
    lowering_.Add({.uses = {Use::Of(first, mode), Use::Of(second, Use::Mode::kUpdate)},
                   .library =
                       [work, &context = context_, batch = batch_, n = n_,
                        width = second.view.dims[2]](cudaStream_t stream, Addresses at) {
                         const Blas<T> blas(context.blas(stream));
                         for (int64_t i = 0; i < batch; ++i)
                           work(blas, Matrix<T>{static_cast<T*>(at[0]) + i * n * n, n},
                                Matrix<T>{static_cast<T*>(at[1]) + i * n * width, width});
                       },
                   .capturable = false});
  }

  void Transpose(Transposition how, const Operand& from, const Operand& to,
                 const Operand* failures = nullptr) {
    Source source(lowering_, "transpose");
    source.Read(from);
    source.Write(to);
    if (failures) source.Read(*failures);
    source.DefineType("T", from.dtype);
    source.Define({{"kHow", how}, {"kSize", n_}});
    source.step().may_fault = how == kSymmetric;
    source.Finish(batch_ * CeilDiv(n_, 32) * CeilDiv(n_, 32), 256, sizeof(T) * 32 * 33);
  }

  Operand Transposed() {
    const Operand copy = NewMatrices();
    Transpose(kWhole, input_, copy);
    return copy;
  }

  Operand Identities() {
    const Operand identities = NewMatrices();
    const auto fill = [&](double number, int64_t offset, Ints dims, Ints strides) {
      Operation map = {
          Kind::kMap,
          {},
          {{identities.array, identities.dtype, {offset, std::move(dims), std::move(strides)}}}};
      map.formula.outputs = {map.Number(number)};
      LowerMap(lowering_, map);
    };
    fill(1, 0, {batch_, n_}, {n_ * n_, n_ + 1});
    fill(0, 1, {batch_, n_ - 1, n_}, {n_ * n_, n_ + 1, 1});
    return identities;
  }

  // Factors in place, by LU if there is room for `swaps` and else by Cholesky. Returns a number for
  // each matrix, which is 0 unless that failed.
  Operand Factor(const Operand& matrices, const Operand* swaps) {
    size_t on_device = 0, on_host = 0;
    cusolverDnHandle_t handle = context_.solver(context_.stream);
    Check(swaps ? cusolverDnXgetrf_bufferSize(handle, nullptr, n_, n_, kType, nullptr, n_, kType,
                                              &on_device, &on_host)
                : cusolverDnXpotrf_bufferSize(handle, nullptr, CUBLAS_FILL_MODE_LOWER, n_, kType,
                                              nullptr, n_, kType, &on_device, &on_host));
    const Operand failures = lowering_.program.Add(DType::kInt32, {batch_});
    const Operand workspace =
        lowering_.program.Add(DType::kUint8, {static_cast<int64_t>(on_device) + 1});
    Step step = {.capturable = false};
    for (const Operand* operand : {&matrices, &failures, &workspace, swaps}) {
      if (operand) step.uses.push_back(Use::Of(*operand, Use::Mode::kUpdate));
    }
    step.library = [=, &context = context_, batch = batch_, n = n_,
                    room = std::make_shared<char[]>(on_host + 1)](cudaStream_t stream,
                                                                  Addresses at) {
      for (int64_t i = 0; i < batch; ++i) {
        T* a = static_cast<T*>(at[0]) + i * n * n;
        int* failure = static_cast<int*>(at[1]) + i;
        Check(at.size() > 3 ? cusolverDnXgetrf(context.solver(stream), nullptr, n, n, kType, a, n,
                                               static_cast<int64_t*>(at[3]) + i * n, kType, at[2],
                                               on_device, room.get(), on_host, failure)
                            : cusolverDnXpotrf(context.solver(stream), nullptr,
                                               CUBLAS_FILL_MODE_LOWER, n, kType, a, n, kType, at[2],
                                               on_device, room.get(), on_host, failure));
      }
    };
    lowering_.Add(std::move(step));
    return failures;
  }

  std::pair<Operand, Operand> FactorCholesky() {
    const Operand factor = Transposed();
    return {factor, Factor(factor, nullptr)};
  }

  // `order` gets the permutation, or its inverse.
  Operand FactorLu(const Operand& matrices, const Operand& order, bool inverse) {
    const Operand swaps = lowering_.program.Add(DType::kInt64, {batch_, n_});
    Factor(matrices, &swaps);
    Source source(lowering_, "pivots");
    source.Read(matrices);
    source.Read(swaps);
    source.Write(order);
    source.DefineType("T", matrices.dtype);
    source.DefineType("RowIndex", order.dtype);
    source.Define({{"kCount", batch_ * n_}, {"kSize", n_}, {"kInverse", inverse}});
    source.step().may_fault = true;
    source.FinishFlat(batch_ * n_);
    return matrices;
  }

  void GatherRows(Operand from, const Operand& order) {
    from.view.dims.insert(from.view.dims.begin() + 1, 1);
    from.view.strides.insert(from.view.strides.begin() + 1, 0);
    LowerGather(lowering_, {Kind::kGather, {from, order}, {out_}});
  }

  // The inverse of the transpose is the transpose of the inverse.
  void Invert() {
    const Operand factors = NewMatrices(),
                  order = lowering_.program.Add(DType::kInt32, {batch_, n_});
    LowerMap(lowering_, {Kind::kMap, {input_}, {factors}});
    FactorLu(factors, order, true);
    const Operand inverses = Identities();
    ForEach(factors, Use::Mode::kRead, inverses,
            [n = n_](const Blas<T>& blas, Matrix<T> lu, Matrix<T> x) {
              blas.InvertLower(CUBLAS_DIAG_UNIT, lu, x, n);
              blas.Solve(CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                         CUBLAS_DIAG_NON_UNIT, lu, x, n, n);
            });
    GatherRows(inverses, order);
  }

  void InvertPositive() {
    const auto [factor, failures] = FactorCholesky();
    ForEach(factor, Use::Mode::kUpdate, Identities(),
            [n = n_](const Blas<T>& blas, Matrix<T> l, Matrix<T> x) {
              blas.InvertLower(CUBLAS_DIAG_NON_UNIT, l, x, n);
              blas.Square(x, l, n);
            });
    Transpose(kSymmetric, factor, out_, &failures);
  }

  // To the library, the right-hand sides are rows, so it divides on the right.
  void Solve(Kind kind, const Operand& sides) {
    Operand matrices = input_;
    if (kind == Kind::kSolve) {
      const Operand order = lowering_.program.Add(DType::kInt32, {batch_, n_});
      matrices = FactorLu(Transposed(), order, false);
      GatherRows(sides, order);
    } else {
      LowerMap(lowering_, {Kind::kMap, {sides}, {out_}});
    }
    ForEach(matrices, Use::Mode::kRead, out_,
            [kind, n = n_](const Blas<T>& blas, Matrix<T> a, Matrix<T> x) {
              const auto divide = [&](cublasFillMode_t fill, cublasOperation_t op,
                                      cublasDiagType_t diagonal) {
                blas.Solve(CUBLAS_SIDE_RIGHT, fill, op, diagonal, a, x, x.stride, n);
              };
              if (kind != Kind::kSolve)
                return divide(
                    kind == Kind::kSolveLower ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
                    CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT);
              divide(CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, CUBLAS_DIAG_UNIT);
              divide(CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT);
            });
  }

  Lowering& lowering_;
  Context& context_;
  const Operand input_, out_;
  const int64_t batch_, n_;
};

}  // namespace

void LowerLargeMatrices(Lowering& lowering, const Operation& operation) {
  Dispatch(Floats{}, operation.inputs[0].dtype, [&]<class T> { Lowerer<T>(lowering, operation); });
}

}  // namespace runnel::cuda
