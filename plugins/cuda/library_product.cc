#include "cuda/library_product.h"

#include <algorithm>
#include <cmath>

namespace runnel::cuda {
namespace {

using Instruction = gpu::Formula::Instruction;

bool IsAligned(const Operand& operand) {
  return operand.view.offset * ElementSize(operand.dtype) % 16 == 0;
}

bool IsPerColumn(const StridedView& view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.dims[axis] > 1 && view.strides[axis] != (axis == view.rank() - 1)) return false;
  }
  return true;
}

// Runs each on zeros, in room of its own. A call that fails is not one of them.
LibraryCall Fastest(Context& context, const std::vector<LibraryCall>& calls,
                    std::span<const int64_t> sizes) {
  std::vector<std::shared_ptr<void>> rooms;
  std::vector<void*> addresses;
  for (const int64_t bytes : sizes) {
    addresses.push_back(rooms.emplace_back(context.memory->Allocate(bytes)).get());
    Check(cudaMemsetAsync(addresses.back(), 0, bytes, context.stream));
    Check(cudaStreamSynchronize(context.stream));
  }
  const Event start = Event::Make(cudaEventCreateWithFlags, cudaEventDefault),
              end = Event::Make(cudaEventCreateWithFlags, cudaEventDefault);
  LibraryCall best;
  float least = INFINITY;
  for (const LibraryCall& call : calls) {
    if (!Catching([&] { call(context.stream, addresses); }).ok()) continue;
    Check(cudaEventRecord(start, context.stream));
    for (int i = 0; i < 3; ++i) call(context.stream, addresses);
    Check(cudaEventRecord(end, context.stream));
    Check(cudaEventSynchronize(end));
    float milliseconds = 0;
    Check(cudaEventElapsedTime(&milliseconds, start, end));
    if (milliseconds < least) std::tie(least, best) = std::pair(milliseconds, call);
  }
  return best;
}

}  // namespace

LibraryProduct::LibraryProduct(const Operation& operation, bool may_scale, bool may_add)
    : rest(operation),
      left(operation.inputs[0]),
      right(operation.inputs[1]),
      out(operation.outputs[0]) {
  rest.kind = Kind::kMap;
  rest.inputs[0] = rest.inputs[1] = out;
  std::vector<Instruction>& instructions = rest.formula.instructions;
  const auto inputs = static_cast<int>(rest.inputs.size());
  for (int i = 0, result = 0; i < std::ssize(instructions) && !relu; ++i) {
    Instruction& next = instructions[i];
    if (next.op == "Const") continue;
    int64_t uses = 0;
    for (const Instruction& any : instructions) uses += std::ranges::count(any.operands, result);
    const int other = next.operands[1];
    if (next.operands[0] != result || uses != 1 || other < 2) break;
    if (other >= inputs) {
      const Instruction& bound = instructions[other - inputs];
      if (!may_add || next.op != "Maximum" || bound.op != "Const" || bound.number != 0) break;
      relu = true;
    } else if (const Operand& term = rest.inputs[other]; next.op == "Mul") {
      if (!may_scale || result != 0 || !IsPerColumn(term.view)) break;
      scale = term;
    } else {
      std::optional<Operand>& slot = IsPerColumn(term.view) ? bias : residual;
      if (!may_add || next.op != "AddV2" || slot || !IsAligned(term) ||
          !(IsPerColumn(term.view) || term.view.contiguous()))
        break;
      slot = term;
    }
    next = {"Identity", next.dtype, {result, -1, -1}};
    result = inputs + i;
  }
}

bool LibraryProduct::Lower(Lowering& lowering, const std::string& description,
                           FunctionRef<std::vector<LibraryCall>()> candidates) const {
  if (!IsAligned(left) || (!packing && !IsAligned(right))) return false;
  const auto bytes = [&](const Operand& operand) {
    return lowering.program.arrays[operand.array].bytes;
  };
  const std::string key = fmt::format("{} {} {} {} {}", description, out.dtype, bias.has_value(),
                                      residual.has_value(), relu);
  if (!lowering.choices.contains(key)) {
    const int64_t packed = packing ? packing->count() * ElementSize(right.dtype) : bytes(right);
    const int64_t sizes[] = {
        bytes(left),    packed, bytes(out), bias ? bytes(*bias) : 0, residual ? bytes(out) : 0,
        kWorkspaceBytes};
    const std::vector<LibraryCall> calls = candidates();
    lowering.choices[key] = calls.empty() ? LibraryCall() : Fastest(lowering.context, calls, sizes);
  }
  const LibraryCall& call = lowering.choices[key];
  if (!call) return false;

  Operand weights = right;
  if (packing) {
    Operation pack = {Kind::kMap, {{right.array, right.dtype, *packing}}, {out}};
    if (scale) {
      pack.inputs.push_back(
          {scale->array, scale->dtype, {scale->view.offset, packing->dims, {1, 0}}});
      pack.Then("Mul", 1);
    }
    weights = lowering.Evaluate(std::move(pack));
  }
  using enum Use::Mode;
  lowering.Add({.uses = {Use::Of(left, kRead), Use::Of(weights, kRead), Use::Of(out, kUpdate),
                         Use::Of(bias.value_or(out), kRead), Use::Of(residual.value_or(out), kRead),
                         Use::Of(lowering.program.Add(DType::kUint8, {kWorkspaceBytes}), kUpdate)},
                .library = call});
  const auto is_idle = [](const Instruction& instruction) {
    return instruction.op == "Identity" || instruction.op == "Const";
  };
  if (!std::ranges::all_of(rest.formula.instructions, is_idle)) LowerMap(lowering, rest);
  return true;
}

}  // namespace runnel::cuda
