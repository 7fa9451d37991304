#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/call.h"
#include "kernels/map.h"

namespace runnel {

// Element-wise calls fused into one program: the payload of "_Map", and the tail of an epilogue.
struct MapChain {
  // `calls` are in order, and the results of `outputs` are among theirs. The values that they need
  // from outside are appended to `inputs`. With `absorb_views`, slices and broadcasts are read in
  // place.
  MapChain(std::span<const Call* const> calls, const Values& outputs, bool absorb_views,
           Values& inputs);

  // For inputs of these shapes, broadcast to `out`.
  Mapper Bind(std::span<const Shape> shapes, const Shape& out, bool keep_last) const;

  // What an instruction computes.
  struct Member {
    std::string_view op;
    DType operand, result;  // The former is the first operand's.
  };

  MapProgram program;
  std::vector<Member> members;
  std::vector<std::optional<StridedView>> views;  // For each input, what is read of it if not all.
  std::string description;
};

// Whether an element-wise call has a loop for its dtype. One that has none stays out of chains, to
// fail under its own name and only if it runs.
bool HasLoop(const Call& call);

// Whether an element-wise call may refuse some values. It then ends its chain, which fails under
// the name of its last call.
bool CanFail(const Call& call);

// The kernel of "_Map", or of a single element-wise call.
Kernel PrepareMap(const Call& call);

}  // namespace runnel
