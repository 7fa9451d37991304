#pragma once

#include "cuda/step.h"

namespace runnel::cuda {

// Compiles a program, within a CardScope.
std::unique_ptr<gpu::Executable> MakeExecutable(Context& context, gpu::Program program);

}  // namespace runnel::cuda
