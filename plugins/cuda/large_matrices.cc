// Large matrices, one at a time. cuSOLVER factors them, and cuBLAS does the rest. To both, a
// row-major matrix is its own transpose.
#include "cuda/blas.h"
#include "cuda/source.h"

namespace runnel::cuda {
namespace {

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
        Solve(Kind::kSolve, Identities(batch_, n_));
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
        Transpose(kWhole, FactorLu(Transposed(), operation.outputs[1]), out_);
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

  Operand Identities(int64_t count, int64_t n) {
    const Operand identities = lowering_.program.Add(input_.dtype, {count, n, n});
    LowerFill(lowering_, {identities.array, identities.dtype, {0, {count, n}, {n * n, n + 1}}}, 1);
    if (n > 1)
      LowerFill(lowering_,
                {identities.array, identities.dtype, {1, {count, n - 1, n}, {n * n, n + 1, 1}}}, 0);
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

  // `order` gets the permutation.
  Operand FactorLu(const Operand& matrices, const Operand& order) {
    const Operand swaps = lowering_.program.Add(DType::kInt64, {batch_, n_});
    Factor(matrices, &swaps);
    Source source(lowering_, "pivots");
    source.Read(matrices);
    source.Read(swaps);
    source.Write(order);
    source.DefineType("T", matrices.dtype);
    source.DefineType("RowIndex", order.dtype);
    source.Define({{"kCount", batch_ * n_}, {"kSize", n_}});
    source.step().may_fault = true;
    source.FinishFlat(batch_ * n_);
    return matrices;
  }

  // Zeros, but for the inverses of the triangles' blocks on the diagonal. One kernel does all that
  // are of one size, which would take cuBLAS many small steps each.
  Operand InvertDiagonals(const Operand& triangles, int64_t size) {
    const Operand inverses = NewMatrices();
    LowerFill(lowering_, inverses, 0);
    for (const auto [first, count, n] :
         {std::array<int64_t, 3>{0, n_ / size, size}, {n_ / size * size, 1, n_ % size}}) {
      if (n == 0 || count == 0) continue;
      const StridedView blocks = {
          first * (n_ + 1), {batch_, count, n, n}, {n_ * n_, size * (n_ + 1), n_, 1}};
      Operand dense =
          lowering_.Evaluate({Kind::kMap, {{triangles.array, triangles.dtype, blocks}}});
      Operand solved = lowering_.program.Add(dense.dtype, {batch_ * count, n, n});
      dense.view = solved.view;
      lowering_.Lower({Kind::kSolveUpper, {dense, Identities(batch_ * count, n)}, {solved}});
      solved.view = StridedView::Dense(blocks.dims);
      LowerMap(lowering_, {Kind::kMap, {solved}, {{inverses.array, inverses.dtype, blocks}}});
      lowering_.steps.back().uses.back().mode = Use::Mode::kUpdate;
    }
    return inverses;
  }

  void InvertPositive() {
    // Shared memory must hold one with 64 of its right-hand sides.
    const int64_t block = context_.card.shared_bytes >= 200 << 10 ? 128 : 64;
    const auto [factor, failures] = FactorCholesky();
    ForEach(factor, Use::Mode::kUpdate, InvertDiagonals(factor, block),
            [block, n = n_](const Blas<T>& blas, Matrix<T> l, Matrix<T> x) {
              blas.InvertLower(l, x, n, block);
              blas.Square(x, l, n);
            });
    Transpose(kSymmetric, factor, out_, &failures);
  }

  // To the library, the right-hand sides are rows, so it divides on the right.
  void Solve(Kind kind, const Operand& sides) {
    Operand matrices = input_;
    if (kind == Kind::kSolve) {
      const Operand order = lowering_.program.Add(DType::kInt32, {batch_, n_});
      matrices = FactorLu(Transposed(), order);
      Operand rows = sides;
      (rows.view = StridedView::Dense({batch_, 1, n_, sides.view.dims[2]})).offset =
          sides.view.offset;
      LowerGather(lowering_, {Kind::kGather, {rows, order}, {out_}});
    } else {
      LowerMap(lowering_, {Kind::kMap, {sides}, {out_}});
    }
    ForEach(matrices, Use::Mode::kRead, out_,
            [kind, n = n_](const Blas<T>& blas, Matrix<T> a, Matrix<T> x) {
              const auto divide = [&](cublasFillMode_t fill, cublasOperation_t op,
                                      cublasDiagType_t diagonal) {
                blas.Divide(x, x.stride, n, a, fill, op, diagonal);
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
