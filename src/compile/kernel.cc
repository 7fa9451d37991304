#include "compile/kernel.h"

#include <algorithm>

#include "compile/block_builder.h"
#include "compile/passes.h"
#include "compile/schedule.h"
#include "graph/context.h"
#include "kernels/strided_copy.h"
#include "ops/map_chain.h"
#include "plan/workspace.h"

namespace runnel {
namespace {

Kernel ViewKernel(const Call& call) {
  if (HasNothingToCompute(call)) return [](Context& x) { x.Allocate(0, x.call().out()); };
  const StridedView view = call.op->view(call);
  if (view.contiguous() && MakesOwnOutputs(call)) {
    return [offset = view.offset](Context& x) { x.out() = x.in(0).View(x.call().out(), offset); };
  }
  return [copy = StridedCopy(call.dtype(0), view), allocates = MakesOwnOutputs(call)](Context& x) {
    if (allocates) x.Allocate(0, x.call().out());
    copy.Run(x.in<void>(0), x.out<void>());
  };
}

// An expansion that had to wait for its shapes becomes a small plan of its own.
Kernel ExpansionKernel(const Call& call) {
  Compilation compilation = {.environment = *call.environment, .scheduling = true};
  const auto block = std::make_shared<Block>();
  BlockBuilder builder(compilation, *block);
  builder.origin = call.origin;
  Values inputs;
  for (const Value* input : call.inputs) {
    Value* parameter = builder.Parameter(input->dtype, input->shape);
    const Tensor* known = input->consulted ? input->actual : &input->constant;
    inputs.push_back(*known ? builder.Constant(*known) : parameter);
  }
  std::vector<DType> dtypes;
  for (const Value* output : call.outputs) dtypes.push_back(output->dtype);
  block->results = builder.Emit(*call.op, inputs, call.attrs, call.payload, dtypes);
  Optimize(compilation, *block, call.environment->devices.own());
  return [runner = std::make_shared<Runner>(Schedule(block))](Context& x) {
    std::unique_ptr<Workspace> workspace = runner->Take();
    for (int i = 0; i < x.call().arity(); ++i) workspace->parameter(i).Borrow(x.in(i));
    workspace->Run();
    for (int i = 0; i < std::ssize(x.call().outputs); ++i) x.out(i) = workspace->TakeResult(i);
    runner->Return(std::move(workspace));
  };
}

}  // namespace

bool HasNothingToCompute(const Call& call) {
  return !call.op->Has(kStateful | kAllocates | kAnyShape) &&
         std::ranges::all_of(call.outputs,
                             [](const Value* output) { return output->shape.count() == 0; });
}

bool MakesOwnOutputs(const Call& call) {
  if (call.Is("_View")) return call.Payload<StridedView>().contiguous() || call.out().count() == 0;
  return call.op->Has(kAllocates) || call.op->view || call.op->expand;
}

Kernel MakeKernel(const Call& call) {
  const OpType& op = *call.op;
  if (op.view) return ViewKernel(call);
  if (op.expand) return ExpansionKernel(call);
  if (HasNothingToCompute(call)) return [](Context&) {};
  if (op.map) return PrepareMap(call);
  return op.prepare ? op.prepare(call) : op.run;
}

}  // namespace runnel
