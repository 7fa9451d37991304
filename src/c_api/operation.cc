#include <algorithm>

#include "c_api/handles.h"

using runnel::ToNode;
using runnel::ToOperation;

const char* TF_OperationName(TF_Operation* oper) { return ToNode(oper)->name().c_str(); }

const char* TF_OperationOpType(TF_Operation* oper) { return ToNode(oper)->def.op.c_str(); }

const char* TF_OperationDevice(TF_Operation* oper) { return ToNode(oper)->def.device.c_str(); }

int TF_OperationNumOutputs(TF_Operation* oper) {
  return static_cast<int>(ToNode(oper)->output_types.size());
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  return static_cast<TF_DataType>(output.oper ? runnel::ToPort(output).dtype()
                                              : runnel::DType::kInvalid);
}

int TF_OperationNumInputs(TF_Operation* oper) {
  return static_cast<int>(ToNode(oper)->inputs.size());
}

TF_DataType TF_OperationInputType(TF_Input input) {
  const runnel::DType given = runnel::ToDType(TF_OperationOutputType(TF_OperationInput(input)));
  return static_cast<TF_DataType>(
      IsRef(given) && ToNode(input.oper)->TakesReference(input.index) ? given : RemoveRef(given));
}

TF_Output TF_OperationInput(TF_Input input) {
  if (input.oper == nullptr || input.index < 0 || input.index >= TF_OperationNumInputs(input.oper))
    return {nullptr, -1};
  const runnel::Port& source = ToNode(input.oper)->inputs[input.index];
  return {ToOperation(source.node), source.index};
}

int TF_OperationNumControlInputs(TF_Operation* oper) {
  return static_cast<int>(ToNode(oper)->controls.size());
}

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** controls, int capacity) {
  const int count = std::clamp(capacity, 0, TF_OperationNumControlInputs(oper));
  for (int i = 0; i < count; ++i) controls[i] = ToOperation(ToNode(oper)->controls[i]);
  return count;
}
