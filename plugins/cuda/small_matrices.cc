// Batches of matrices that fit in registers or in a block's shared memory.
#include <algorithm>
#include <bit>

#include "cuda/source.h"

namespace runnel::cuda {
namespace {

// A thread's registers hold a matrix of the first size, and a warp's one of the second. Beyond the
// third, the libraries are faster even a matrix at a time.
constexpr int64_t kMostAlone = 8, kMostTogether = 32, kMostShared = 128;

void LowerInRegisters(Lowering& lowering, const Operation& operation) {
  constexpr int kThreads = 64;
  const Operand& input = operation.inputs[0];
  const int64_t batch = input.view.dims[0], size = input.view.dims[1];
  const auto lanes =
      static_cast<int64_t>(size <= kMostAlone ? 1 : std::bit_ceil(static_cast<uint64_t>(size)));
  const int64_t each = kThreads / lanes;
  Source source(lowering, "invert");
  source.Read(input);
  source.Write(operation.outputs[0]);
  source.DefineType("T", input.dtype);
  source.Define({{"kBatch", batch},
                 {"kSize", size},
                 {"kLanes", lanes},
                 {"kPositive", operation.kind == Kind::kInvertPositive}});
  source.step().may_fault = true;
  const int64_t elements = size * (lanes > 1 ? size | 1 : size) | 1;
  source.Finish(CeilDiv(batch, each), kThreads,
                each * (elements * ElementSize(input.dtype) + (lanes > 1 ? size * 4 : 0)));
}

}  // namespace

bool LowerSmallMatrices(Lowering& lowering, const Operation& operation) {
  const Operand& input = operation.inputs[0];
  const int64_t batch = input.view.dims[0], size = input.view.dims[1];
  if (operation.kind <= Kind::kInvertPositive && size <= kMostTogether) {
    LowerInRegisters(lowering, operation);
    return true;
  }
  const bool only_factors = operation.kind == Kind::kCholesky || operation.kind == Kind::kLu;
  const int64_t columns = only_factors ? 1 : operation.outputs[0].view.dims[2],
                sides = std::min<int64_t>(columns, 64);
  const int64_t bytes =
      RoundUp(size * ((size | 1) + sides) * ElementSize(input.dtype) + (size + 1) * 4, 8);
  if (size > kMostShared || bytes > lowering.context.card.shared_bytes) return false;
  Source source(lowering, "factor");
  for (const Operand& operand : operation.inputs) source.Read(operand);
  for (const Operand& operand : operation.outputs) source.Write(operand);
  source.DefineType("T", input.dtype);
  source.DefineType("RowIndex", operation.outputs.back().dtype);
  source.Define({{"kHow", static_cast<int>(operation.kind) - static_cast<int>(Kind::kInvert)},
                 {"kSize", size},
                 {"kColumns", columns},
                 {"kSides", sides}});
  source.step().may_fault = true;
  source.Finish(batch * CeilDiv(columns, sides), size <= 16 ? 32 : size <= 48 ? 128 : 512, bytes);
  return true;
}

}  // namespace runnel::cuda
