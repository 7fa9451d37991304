#pragma once

#include "cli/invocation.h"

namespace runnel::cli {

// Loads a model, runs it for about `seconds`, and prints its times and the process's memory.
void Bench(const ModelArguments& model, const RunArguments& arguments, double seconds, bool json);

}  // namespace runnel::cli
