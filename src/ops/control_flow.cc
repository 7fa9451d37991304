// Calls, branches and loops. The compiler inlines them, or turns them into guards and loop steps.
#include "ops/family.h"

namespace runnel {
namespace {

void RunTruth(Context& x) {
  const Tensor& in = x.in(0);
  if (in.rank() > 0) {
    *x.out<bool>() = in.count() > 0;
  } else {
    *x.out<bool>() =
        in.dtype() == DType::kString ? !in.item<TString>().view().empty() : in.ToDouble() != 0;
  }
}

void ChosenShape(Call& c) {
  c.out(0) = c.shape(0);
  for (int i = 1; i < c.arity() / 2; ++i) c.out(0) = c.out(0).CommonWith(c.shape(i));
  c.out(1) = Shape();
}

void RunChoose(Context& x) {
  const int count = x.call().arity() / 2;
  int chosen = 0;
  while (chosen < count - 1 && !*x.in<bool>(count + chosen)) ++chosen;
  x.out(0) = x.Take(chosen);
  *x.Allocate(1, {}).data<int32_t>() = chosen;
}

constexpr Op kOps[] = {
    {.signature =
         "PartitionedCall(args: Tin) -> (output: Tout) {Tin: list(type) >= 0, Tout: list(type) >= "
         "0, f: func, config: string = '', config_proto: string = '', executor_type: string = ''}",
     .summary = "Calls the function `f`, which has no side effects.",
     .role = Role::kCall},
    {.signature = "StatefulPartitionedCall(args: Tin) -> (output: Tout) {Tin: list(type) >= 0, "
                  "Tout: list(type) >= 0, f: func, config: string = '', config_proto: string = '', "
                  "executor_type: string = ''}",
     .summary = "Calls the function `f`, which may read and write variables.",
     .traits = kStateful,
     .role = Role::kCall},
    {.signature =
         "If(cond: Tcond, input: Tin) -> (output: Tout) {Tin: list(type) >= 0, Tout: list(type) >= "
         "0, then_branch: func, else_branch: func, output_shapes: list(shape) = []}",
     .summary = "Calls `then_branch` if `cond` is true, and else `else_branch`.",
     .traits = kStateful,
     .role = Role::kIf},
    {.signature =
         "StatelessIf(cond: Tcond, input: Tin) -> (output: Tout) {Tin: list(type) >= 0, Tout: "
         "list(type) >= 0, then_branch: func, else_branch: func, output_shapes: list(shape) = []}",
     .summary = "If, for functions that have no side effects.",
     .role = Role::kIf},
    {.signature =
         "Case(branch_index: int32, input: Tin) -> (output: Tout) {Tin: list(type) >= 0, Tout: "
         "list(type) >= 0, branches: list(func) >= 1, output_shapes: list(shape) = []}",
     .summary = "Calls the function at an index, or the last one if the index is out of range.",
     .traits = kStateful,
     .role = Role::kCase},
    {.signature =
         "StatelessCase(branch_index: int32, input: Tin) -> (output: Tout) {Tin: list(type) >= 0, "
         "Tout: list(type) >= 0, branches: list(func) >= 1, output_shapes: list(shape) = []}",
     .summary = "Case, for functions that have no side effects.",
     .role = Role::kCase},
    {.signature = "While(input: T) -> (output: T) {T: list(type) >= 0, cond: func, body: func, "
                  "output_shapes: list(shape) = [], parallel_iterations: int = 10}",
     .summary = "A loop: applies the function `body` to the tensors for as long as the function "
                "`cond` holds.",
     .traits = kStateful,
     .role = Role::kWhile},
    {.signature = "StatelessWhile(input: T) -> (output: T) {T: list(type) >= 0, cond: func, body: "
                  "func, output_shapes: list(shape) = [], parallel_iterations: int = 10}",
     .summary = "While, for functions that have no side effects.",
     .role = Role::kWhile},

    {.signature = "Switch(data: T, pred: bool) -> (output_false: T, output_true: T)",
     .summary = "Passes `data` to the output that `pred` picks. The other is dead, so its "
                "consumers do not run.",
     .role = Role::kSwitch},
    {.signature = "RefSwitch(data: &T, pred: bool) -> (output_false: &T, output_true: &T)",
     .summary = "Switch, for a reference to a variable.",
     .role = Role::kSwitch},
    {.signature = "Merge(inputs: N*T) -> (output: T, value_index: int32)",
     .summary = "Joins the branches of a Switch: gives whichever input is alive, and its position.",
     .role = Role::kMerge},
    {.signature = "Enter(data: T) -> (output: T) {frame_name: string, is_constant: bool = false, "
                  "parallel_iterations: int = 10}",
     .summary = "Brings a tensor into a loop.",
     .role = Role::kEnter},
    {.signature =
         "RefEnter(data: &T) -> (output: &T) {frame_name: string, is_constant: bool = false, "
         "parallel_iterations: int = 10}",
     .summary = "Brings a reference to a variable into a loop.",
     .role = Role::kEnter},
    {.signature = "Exit(data: T) -> (output: T)",
     .summary = "Takes a tensor out of a loop.",
     .role = Role::kExit},
    {.signature = "NextIteration(data: T) -> (output: T)",
     .summary = "Hands a tensor to a loop's next turn.",
     .role = Role::kNextIteration},
    {.signature = "RefMerge(inputs: &N*T) -> (output: &T, value_index: int32)",
     .summary = "Merge, for references to variables.",
     .role = Role::kMerge},
    {.signature = "RefExit(data: &T) -> (output: &T)",
     .summary = "Takes a reference to a variable out of a loop.",
     .role = Role::kExit},
    {.signature = "RefNextIteration(data: &T) -> (output: &T)",
     .summary = "Hands a reference to a variable to a loop's next turn.",
     .role = Role::kNextIteration},
    {.signature = "ControlTrigger()",
     .summary = "Does nothing, but is alive even if its control inputs are dead.",
     .role = Role::kTrigger},
    {.signature = "LoopCond(input: bool) -> (output: bool)",
     .summary = "Marks the condition on which a loop goes on.",
     .role = Role::kLoopCond},

    {.signature = "_Truth(input: T) -> (output: bool)",
     .summary = "Whether a scalar is not zero or empty, or another tensor has elements.",
     .shape = ScalarShapes,
     .lower = [](Builder&, const Call& c) -> Lowered {
       if (c.dtype(0) == DType::kBool && c.shape(0) == Shape()) return c.inputs[0];
       return {};
     },
     .run = RunTruth,
     .traits = kAnyRank},
    {.signature = "_Guard(outer: bool, pred: bool, sense: bool) -> (output: bool)",
     .summary =
         "Whether `outer` holds and `pred` equals `sense`. `pred` is dead unless `outer` holds.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) {
           *x.out<bool>() = *x.in<bool>(0) && x.in(1).item<bool>() == *x.in<bool>(2);
         },
     .traits = kAnyRank | kAnyShape},
    {.signature = "_Choose(values: N*T, guards: N*bool) -> (output: T, index: int32)",
     .summary = "The first value whose guard holds.",
     .shape = ChosenShape,
     .run = RunChoose,
     .traits = kAnyRank | kAnyShape | kAllocates | kKeepsInputs},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
