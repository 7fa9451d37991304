// What can be fuzzed. A target may throw any error but INTERNAL or UNKNOWN, which mean that a check
// is missing.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

extern "C" {
int LLVMFuzzerInitialize(int* count, char*** arguments);
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);
}

namespace runnel::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  // Inputs to start from, besides those that tests/fuzzing.py writes.
  std::vector<std::string> (*seeds)() = nullptr;
  // Otherwise bytes are mutated.
  std::string (*mutate)(std::string_view input, unsigned seed) = nullptr;
};

std::span<const Target> ParserTargets();
std::span<const Target> GraphTargets();

// A path in a folder that is this process's own.
std::string ScratchPath(std::string_view name);

}  // namespace runnel::fuzz
