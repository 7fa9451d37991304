// The inverse of a large matrix, by Gauss-Jordan elimination with partial pivoting, in halves. That
// is the arithmetic of LU and its inversion, but all as products, with no row swaps and no
// triangles.
#include <bit>

#include "cuda/blas.h"
#include "cuda/source.h"

namespace runnel::cuda {
namespace {

// A thread of kernels/eliminate.cuh holds so many elements, in rows of at least kNarrowest.
constexpr int64_t kThreads = 512, kHeld = 32, kNarrowest = 4;
// Its keys have 15 bits for a row.
constexpr int64_t kLargest = 32767;
constexpr int64_t kWorkspaceBytes = 32 << 20;

class Inversion {
 public:
  Inversion(Lowering& lowering, const Operand& input)
      : lowering_(lowering),
        batch_(input.view.dims[0]),
        n_(input.view.dims[1]),
        blocks_(
            lowering.context.card.has_clusters()
                ? std::min<int64_t>(8, std::bit_ceil(static_cast<uint64_t>(CeilDiv(n_, kThreads))))
                : 1),
        rows_each_(CeilDiv(n_, blocks_ * kThreads)),
        widest_(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(kHeld / rows_each_)))) {}

  bool fits() const { return widest_ >= kNarrowest && n_ <= kLargest; }

  void Lower(const Operand& input, const Operand& out) {
    gpu::Program& program = lowering_.program;
    matrices_ = program.Add(input.dtype, input.view.dims);
    pivots_ = program.Add(DType::kInt32, {batch_, n_});
    steps_ = program.Add(DType::kInt32, {batch_, n_});
    workspace_ = program.Add(DType::kUint8, {kWorkspaceBytes});
    LowerMap(lowering_, {Kind::kMap, {input}, {matrices_}});
    LowerFill(lowering_, steps_, -1);
    Eliminate(0, n_);
    // Element (k, c) of the inverse is in the row of pivot k, and the column of the step of row c.
    Operand rows = program.Add(input.dtype, {batch_, n_, n_, 1});
    matrices_.view = StridedView::Dense({batch_, 1, n_, n_});
    LowerGather(lowering_, {Kind::kGather, {matrices_, pivots_}, {rows}});
    LowerGather(lowering_, {Kind::kGather, {rows, steps_}, {out}});
  }

 private:
  static Operand From(Operand operand, int64_t offset) {
    operand.view.offset = offset;
    return operand;
  }

  void Eliminate(int64_t first, int64_t count) {
    if (count <= widest_) return EliminateInRegisters(first, count);
    const int64_t half = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count))) / 2;
    Eliminate(first, half);
    Apply(first, half, first + half, count - half);
    Eliminate(first + half, count - half);
    Apply(first + half, count - half, first, half);
  }

  void EliminateInRegisters(int64_t first, int64_t count) {
    Source source(lowering_, "eliminate");
    for (const Operand& operand : {From(matrices_, first), pivots_, From(pivots_, first), steps_})
      source.Write(operand, Use::Mode::kUpdate);
    source.DefineType("T", matrices_.dtype);
    source.Define({{"kSize", n_},
                   {"kWide", count},
                   {"kBlocks", blocks_},
                   {"kRowsEach", rows_each_},
                   {"kAligned", count == widest_ && n_ * ElementSize(matrices_.dtype) % 16 == 0}});
    source.step().cluster = static_cast<int>(blocks_);
    source.step().may_fault = true;
    source.Finish(batch_ * blocks_, kThreads,
                  (2 * blocks_ + 1) * (count + 1) * ElementSize(matrices_.dtype) + kThreads / 8);
  }

  // Does to `count` columns from `target` on what the `depth` steps from `first` on did to their
  // own.
  void Apply(int64_t first, int64_t depth, int64_t target, int64_t count) {
    const Operand taken = lowering_.program.Add(matrices_.dtype, {batch_, depth, count});
    Source source(lowering_, "take_rows");
    source.Write(From(matrices_, target), Use::Mode::kUpdate);
    source.Read(From(pivots_, first));
    source.Write(taken);
    source.DefineType("T", matrices_.dtype);
    source.Define(
        {{"kSize", n_}, {"kRows", depth}, {"kColumns", count}, {"kCount", taken.view.count()}});
    source.FinishFlat(taken.view.count());

    using enum Use::Mode;
    Step step = {.uses = {Use::Of(taken, kRead), Use::Of(From(matrices_, first), kRead),
                          Use::Of(From(matrices_, target), kUpdate), Use::Of(workspace_, kUpdate)}};
    Dispatch(Floats{}, matrices_.dtype, [&]<class T> {
      step.library = [=, &context = lowering_.context, batch = batch_, n = n_](cudaStream_t stream,
                                                                               Addresses at) {
        const T one = 1;
        cublasHandle_t handle = context.blas(stream);
        // With room of its own, it allocates nothing, and so can be captured.
        Check(cublasSetWorkspace(handle, at[3], kWorkspaceBytes));
        Check(Either<T>(cublasSgemmStridedBatched_64, cublasDgemmStridedBatched_64)(
            handle, CUBLAS_OP_N, CUBLAS_OP_N, count, n, depth, &one, static_cast<T*>(at[0]), count,
            depth * count, static_cast<T*>(at[1]), n, n * n, &one, static_cast<T*>(at[2]), n, n * n,
            batch));
      };
    });
    lowering_.Add(std::move(step));
  }

  Lowering& lowering_;
  const int64_t batch_, n_, blocks_, rows_each_, widest_;
  Operand matrices_, pivots_, steps_, workspace_;
};

}  // namespace

bool LowerLargeInverse(Lowering& lowering, const Operation& operation) {
  Inversion inversion(lowering, operation.inputs[0]);
  if (operation.kind != Kind::kInvert || !inversion.fits()) return false;
  inversion.Lower(operation.inputs[0], operation.outputs[0]);
  return true;
}

}  // namespace runnel::cuda
