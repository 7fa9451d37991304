#pragma once

#include <string>
#include <vector>

#include "cli/model.h"

namespace runnel::cli {

// What to feed and fetch, as the command line gives it.
struct RunArguments {
  std::vector<std::string> inputs;  // NAME=FILE, or FILE for a model with one input.
  std::string signature;
  std::vector<std::string> fetches;
  SessionOptions options;
};

// Prints the results, or saves them if `output` is not empty.
void Run(const Model& model, const RunArguments& arguments, const std::string& output);

// Runs repeatedly for a moment, and prints the time of each step of the plan.
// The calls are also printed after each of `printed_passes`, which are among TracedPassNames().
void PrintProfile(const Model& model, const RunArguments& arguments,
                  const std::vector<std::string>& printed_passes);
std::vector<std::string> TracedPassNames();

}  // namespace runnel::cli
