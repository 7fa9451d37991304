// What cuBLASLt's products and cuDNN's convolutions share.
#pragma once

#include <optional>

#include "cuda/lowering.h"

namespace runnel::cuda {

// An operation as a library does it: the product, and as much of the formula as fits
// relu(product * scale + bias + residual). The scale goes into the weights.
struct LibraryProduct {
  static constexpr int64_t kWorkspaceBytes = 64 << 20;
  // The addresses that a call gets. Those of missing terms are the output's.
  enum Address : uint8_t { kLeft, kRight, kOut, kBias, kResidual, kWorkspace };

  // Only if it `may_scale` or `may_add` does it take those terms.
  LibraryProduct(const Operation& operation, bool may_scale, bool may_add);

  // Adds the steps, with the fastest of the calls that `candidates` makes. `description` tells this
  // work from any other. False if there is no call.
  bool Lower(Lowering& lowering, const std::string& description,
             FunctionRef<std::vector<LibraryCall>()> candidates) const;

  Operation rest;  // A kMap, with nothing to do if all its instructions are "Identity" or "Const".
  Operand left, right, out;
  // If set, the right operand is first copied, and scaled, as this [columns, depth] view reads it.
  std::optional<StridedView> packing;
  std::optional<Operand> scale, bias, residual;
  bool relu = false;
};

}  // namespace runnel::cuda
