#pragma once

#include "cli/invocation.h"

namespace runnel::cli {

struct ProfileArguments {
  double seconds = 0.5;
  size_t top = 0;     // If not 0, only so many steps are listed, the slowest first.
  std::string trace;  // A file for Chrome's trace viewer.
  std::vector<std::string> printed_passes;
};

// Runs the plan repeatedly, and prints the mean time of each step.
void Profile(const Invocation& invocation, const ProfileArguments& arguments, bool json);

}  // namespace runnel::cli
