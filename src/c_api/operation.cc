// A node's identity and edges.
#include <algorithm>
#include <ranges>

#include "c_api/handles.h"
#include "format/codec.h"

using namespace runnel;

namespace {

// A null operation reads as a node with nothing to it.
const Node& NodeOrNone(const TF_Operation* oper) {
  static const Node* const none = new Node;
  return oper ? *ToNode(oper) : *none;
}

// Writes as many as fit, and returns how many there are.
template <class T>
int Write(std::ranges::range auto&& items, T* room, int capacity) {
  int count = 0;
  for (const T& item : items) {
    if (room && count < capacity) room[count] = item;
    ++count;
  }
  return count;
}

auto ConsumersOf(const Node& node, int output) {
  return node.consumers | std::views::filter([=](const Port& consumer) {
           return consumer.index == Port::kControl
                      ? output == Port::kControl
                      : consumer.node->inputs[consumer.index].index == output;
         });
}

int ListLengthOf(TF_Operation* oper, std::vector<OpDef::Arg> OpDef::* args, const char* name,
                 TF_Status* status) {
  return Guarded(
      status,
      [&] {
        const Node& node = NodeOf(oper);
        if (node.signature == nullptr) FailUnknownOp(node.def.op);
        return ArgLength(*node.signature, node.signature->*args, Text(name, "arg_name"),
                         node.attrs());
      },
      -1);
}

}  // namespace

const char* TF_OperationName(TF_Operation* oper) { return NodeOrNone(oper).name().c_str(); }

const char* TF_OperationOpType(TF_Operation* oper) { return NodeOrNone(oper).def.op.c_str(); }

const char* TF_OperationDevice(TF_Operation* oper) { return NodeOrNone(oper).def.device.c_str(); }

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status) {
  Guarded(status, [&] { FillBuffer(node_def, Encode(NodeOf(oper).FullDef())); });
}

int TF_OperationNumOutputs(TF_Operation* oper) { return NodeOrNone(oper).num_outputs(); }

TF_DataType TF_OperationOutputType(TF_Output output) {
  return ToDataType(NodeOrNone(output.oper).output_type(output.index));
}

int TF_OperationNumInputs(TF_Operation* oper) { return NodeOrNone(oper).num_inputs(); }

TF_DataType TF_OperationInputType(TF_Input input) {
  const DType given = ToDType(TF_OperationOutputType(TF_OperationInput(input)));
  return ToDataType(NodeOrNone(input.oper).TakesReference(input.index) ? given : RemoveRef(given));
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  return ListLengthOf(oper, &OpDef::output_arg, arg_name, status);
}

int TF_OperationInputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  return ListLengthOf(oper, &OpDef::input_arg, arg_name, status);
}

TF_Output TF_OperationInput(TF_Input input) {
  const Node& node = NodeOrNone(input.oper);
  if (input.index < 0 || input.index >= node.num_inputs()) return {nullptr, -1};
  return ToOutput(node.inputs[input.index]);
}

void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int capacity) {
  Write(NodeOrNone(oper).inputs | std::views::transform(ToOutput), inputs, capacity);
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int capacity) {
  const auto to_input = [](const Port& port) {
    return TF_Input{ToOperation(port.node), port.index};
  };
  return Write(ConsumersOf(NodeOrNone(output.oper), output.index) | std::views::transform(to_input),
               consumers, capacity);
}

int TF_OperationNumControlInputs(TF_Operation* oper) {
  return TF_OperationGetControlInputs(oper, nullptr, 0);
}

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** controls, int capacity) {
  return Write(NodeOrNone(oper).controls | std::views::transform(ToOperation), controls, capacity);
}

int TF_OperationNumControlOutputs(TF_Operation* oper) {
  return TF_OperationGetControlOutputs(oper, nullptr, 0);
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** followers, int capacity) {
  const auto to_operation = [](const Port& port) { return ToOperation(port.node); };
  return Write(ConsumersOf(NodeOrNone(oper), Port::kControl) | std::views::transform(to_operation),
               followers, capacity);
}
