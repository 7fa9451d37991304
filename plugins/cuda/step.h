#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cuda/context.h"
#include "gpu/program.h"

namespace runnel::cuda {

using gpu::Array;
using gpu::Kind;
using gpu::Operand;
using gpu::Operation;

// A place in an array, and what a step does to the array.
struct Use {
  enum class Mode : uint8_t {
    kRead,
    kFill,  // It writes elements that no other step writes.
    kUpdate,
  };

  static Use Of(const Operand& operand, Mode mode) {
    return {operand.array, operand.view.offset * ElementSize(operand.dtype), mode};
  }

  int array;
  int64_t offset;  // In bytes.
  Mode mode;
};

using Addresses = std::span<void* const>;
using LibraryCall = std::function<void(cudaStream_t, Addresses)>;

// One kernel of our own, or the work of a library. Either gets the address of each of `uses`.
struct Step {
  std::vector<Use> uses;
  int operation = 0;
  bool may_fault = false, writes_variable = false;

  LibraryCall library = {};
  bool capturable = true;  // A CUDA graph can hold it.

  std::string source = {};  // It lacks only kAddresses.
  std::string name = {};
  int64_t blocks = 0;
  int threads = 0, cluster = 1, shared_bytes = 0;
  // It can run for several sets of uses at once, which are then the rows of its grid.
  bool stacks = false;
  int rows = 1;
};

}  // namespace runnel::cuda
