#pragma once

#include "cli/invocation.h"
#include "cli/ranks.h"

namespace runnel::cli {

struct OutputArguments {
  std::string path;    // Empty for standard output.
  std::string format;  // Among Writer::Formats(); empty to go by the path.
};

// Runs the model on its inputs, batch after batch, and writes the results. `ranks` is null, or
// shares the work.
void Run(const Model& model, const RunArguments& arguments, const OutputArguments& output,
         Ranks* ranks);

}  // namespace runnel::cli
