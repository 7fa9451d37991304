// A run of calls that a GPU takes as one step: the payload of "_OnGpu".
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/gpu.h"
#include "core/variable.h"
#include "gpu/program.h"
#include "graph/call.h"

namespace runnel::gpu {

struct Segment {
  struct VariableUse {
    std::shared_ptr<Variable> variable;
    DType dtype;
    Shape shape;
    const Node* origin;
    bool written = false;
  };
  // What to say if an operation is a Fault. "{}" stands for its value.
  struct Blame {
    const Node* origin;
    std::string message;
  };

  std::shared_ptr<Device> device;
  Program program;
  std::vector<Tensor> constants;  // They keep the program's alive.
  std::vector<VariableUse> variables;
  // For each array that is external: its position among the call's inputs, its outputs or
  // `variables`, as its place says.
  std::vector<int> positions;
  std::vector<Blame> blames;  // For each operation.
};

}  // namespace runnel::gpu
