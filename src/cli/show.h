#pragma once

#include "cli/invocation.h"

namespace runnel::cli {

struct ShowArguments {
  bool variables = false, ops = false, plan = false;
  std::string drawing;  // A file for a picture of the graph; or of the plan, if that is asked for.
  int depth = 0;
};

// Prints what a model takes and gives, which of its ops Runnel lacks, and what else is asked for.
// Of a checkpoint, it prints the tensors.
void Show(const ModelArguments& model, const RunArguments& run, const ShowArguments& arguments,
          bool json);

}  // namespace runnel::cli
