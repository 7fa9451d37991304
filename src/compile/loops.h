#pragma once

#include "compile/guarded_block.h"
#include "runnel/function_ref.h"

namespace runnel {

// A loop's two parts, which can be compiled any number of times into any scope. A null value in
// what they return means that control never gets that far.
struct LoopParts {
  FunctionRef<Value*(GuardedBlock&, const Values& carried)> condition;
  FunctionRef<Values(GuardedBlock&, const Values& carried)> body;
};

// Compiles a loop that runs under `guard`, and returns the carried values after it, or nulls.
//
// For as long as the condition is a constant, and within a budget, the turns are unrolled. Then
// counters and tensor lists fold away, and every shape is known. What is left becomes one step with
// two plans.
Values CompileLoop(GuardedBlock& scope, const Guard* guard, Values carried, const LoopParts& parts);

}  // namespace runnel
