// The kernels that have a thread for each element, or for each pack of them.
#include "cuda/source.h"

namespace runnel::cuda {
namespace {

int MostWidth(DType dtype) { return std::min(4, 16 / ElementSize(dtype)); }

}  // namespace

void LowerMap(Lowering& lowering, const Operation& operation) {
  Source source(lowering, "map");
  const int64_t count = operation.outputs[0].view.count();
  const int width =
      source.DefineChain("Chain", operation, 0, MostWidth(operation.outputs[0].dtype));
  source.Define({{"kCount", count}, {"kWritesVariable", source.step().writes_variable}});
  source.step().stacks = !source.step().may_fault;
  source.FinishFlat(count / width);
}

void LowerFill(Lowering& lowering, const Operand& target, double number) {
  Operation fill = {Kind::kMap, {}, {target}};
  fill.formula.outputs = {fill.Number(number)};
  LowerMap(lowering, fill);
}

void LowerSlide(Lowering& lowering, const Operation& operation) {
  Source source(lowering, "slide");
  const bool depthwise = operation.kind == Kind::kConv;
  const DType dtype = operation.inputs[0].dtype;
  const int64_t count = operation.outputs[0].view.count();
  const int own = depthwise ? 2 : 1;
  int width = WidthDividing(operation.window.channels, MostWidth(dtype));
  for (int i = 0; i < own; ++i) {
    source.Read(operation.inputs[i]);
    width = WidthDividing(operation.inputs[i].view.offset, width);
  }
  width = source.DefineChain("Chain", operation, own, width);
  source.DefineType("T", dtype);
  source.DefineWindow(operation.window);
  source.Define({{"kCount", count},
                 {"kHow", depthwise                          ? 0
                          : operation.kind == Kind::kMaxPool ? 1
                                                             : 2}});
  source.FinishFlat(count / width);
}

void LowerPoolGradient(Lowering& lowering, const Operation& operation) {
  Source source(lowering, "pool_gradient");
  const int64_t count = operation.outputs[0].view.count();
  for (const Operand& input : operation.inputs) source.Read(input);
  source.DefineChain("Chain", operation, static_cast<int>(operation.inputs.size()), 1);
  source.DefineType("T", operation.inputs[0].dtype);
  source.DefineWindow(operation.window);
  source.Define({{"kCount", count}, {"kOfMaximum", operation.kind == Kind::kMaxPoolGradient}});
  source.FinishFlat(count);
}

void LowerGather(Lowering& lowering, const Operation& operation) {
  Source source(lowering, "gather");
  const Operand &rows = operation.inputs[0], &indices = operation.inputs[1];
  const int64_t count = operation.outputs[0].view.count(), inner = rows.view.dims[3];
  const int width = WidthDividing(rows.view.offset, WidthDividing(inner, MostWidth(rows.dtype)));
  source.Read(rows, true);
  source.Read(indices);
  source.Write(operation.outputs[0]);
  source.DefineType("T", rows.dtype);
  source.DefineType("RowIndex", indices.dtype);
  source.Define({{"kCount", count},
                 {"kWidth", width},
                 {"kOuter", rows.view.dims[1]},
                 {"kLength", rows.view.dims[2]},
                 {"kInner", inner},
                 {"kIndices", indices.view.dims[1]}});
  source.step().may_fault = true;
  source.FinishFlat(count / width);
}

void LowerSegmentSum(Lowering& lowering, const Operation& operation) {
  const Operand &rows = operation.inputs[0], &sums = operation.outputs[0];
  LowerFill(lowering, sums, 0);

  Source source(lowering, "segment_sum");
  source.Read(rows);
  source.Read(operation.inputs[1]);
  source.Write(sums, Use::Mode::kUpdate);
  source.DefineType("T", rows.dtype);
  source.DefineType("RowIndex", operation.inputs[1].dtype);
  source.Define({{"kCount", rows.view.count()},
                 {"kLength", sums.view.dims[0]},
                 {"kInner", sums.view.dims[1]}});
  source.step().may_fault = true;
  source.FinishFlat(rows.view.count());
}

}  // namespace runnel::cuda
