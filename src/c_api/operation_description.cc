#include "c_api/attr_values.h"
#include "format/codec.h"
#include "runnel/node_builder.h"

using namespace runnel;

struct TF_OperationDescription {
  Graph* graph;
  NodeBuilder builder;
};

namespace {

void Describe(TF_OperationDescription* description, FunctionRef<void(NodeBuilder&)> change) {
  if (description)
    description->builder.UpdateStatus(Catching([&] { change(description->builder); }));
}

void Set(TF_OperationDescription* description, const char* name, FunctionRef<AttrValue()> value) {
  Describe(description, [&](NodeBuilder& builder) { builder.Attr(Text(name, "name"), value()); });
}

void Set(TF_OperationDescription* description, const char* name, TF_Status* status,
         FunctionRef<AttrValue()> value) {
  Guarded(status,
          [&] { Required(description, "description").builder.Attr(Text(name, "name"), value()); });
}

AttrValue ParsedShape(const void* proto, size_t length) {
  return ValueOf(Decode<TensorShapeProto>(Bytes(proto, length), Code::kInvalidArgument,
                                          "the TensorShapeProto"));
}

}  // namespace

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op, const char* name) {
  return Guarded(nullptr, [&] {
    return new TF_OperationDescription{graph ? graph->graph.get() : nullptr,
                                       {name ? name : "", op ? op : ""}};
  });
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> own(description);
  return Guarded(status, [&] {
    const Node* node = nullptr;
    Graph* graph = Required(description, "description").graph;
    ThrowIfError(description->builder.Finalize(graph, &node));
    return ToOperation(node);
  });
}

TF_OperationDescription* TF_NewOperationLocked(TF_Graph* graph, const char* op, const char* name) {
  return TF_NewOperation(graph, op, name);
}

TF_Operation* TF_FinishOperationLocked(TF_OperationDescription* description, TF_Status* status) {
  return TF_FinishOperation(description, status);
}

void TF_AddInput(TF_OperationDescription* description, TF_Output input) {
  Describe(description, [&](NodeBuilder& builder) { builder.Input(ToPort(input)); });
}

void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count) {
  Describe(description,
           [&](NodeBuilder& builder) { builder.Input(ToPorts(inputs, count, "inputs")); });
}

void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input) {
  Describe(description, [&](NodeBuilder& builder) { builder.ControlInput(ToNode(input)); });
}

void TF_SetDevice(TF_OperationDescription* description, const char* device) {
  Describe(description, [&](NodeBuilder& builder) { builder.Device(Text(device, "device")); });
}

void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* oper) {
  Describe(description, [&](NodeBuilder& builder) { builder.ColocateWith(ToNode(oper)); });
}

void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value,
                      size_t length) {
  Set(description, name, [&] { return ValueOf(Bytes(value, length)); });
}

void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                          const void* const* values, const size_t* lengths, int count) {
  Set(description, name, [&] { return StringListValue(values, lengths, count); });
}

void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value) {
  Set(description, name, [&] { return ValueOf(value); });
}

void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                       const int64_t* values, int count) {
  Set(description, name, [&] { return ListValue(values, count); });
}

void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value) {
  Set(description, name, [&] { return ValueOf(value); });
}

void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                         const float* values, int count) {
  Set(description, name, [&] { return ListValue(values, count); });
}

void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value) {
  Set(description, name, [&] { return ValueOf(value); });
}

void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                        const unsigned char* values, int count) {
  Set(description, name, [&] { return ListValue(values, count); });
}

void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value) {
  Set(description, name, [&] { return ValueOf(value); });
}

void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                        const TF_DataType* values, int count) {
  Set(description, name, [&] { return ListValue(values, count); });
}

void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                           const char* placeholder) {
  Set(description, name, [&] {
    return AttrValue{.placeholder =
                         std::make_shared<std::string>(Text(placeholder, "placeholder"))};
  });
}

void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name,
                        const char* function, size_t length) {
  Set(description, name, [&] { return FunctionValue(function, length); });
}

void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims,
                     int num_dims) {
  Set(description, name, [&] { return ValueOf(ToShape(dims, num_dims)); });
}

void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                         const int64_t* const* dims, const int* num_dims, int count) {
  Set(description, name, [&] { return ShapeListValue(dims, num_dims, count); });
}

void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value,
                      TF_Status* status) {
  Set(description, name, status, [&] { return ValueOf(value); });
}

void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                          TF_Tensor* const* values, int count, TF_Status* status) {
  Set(description, name, status, [&] { return ListValue(values, count); });
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription* description, const char* name,
                                const void* proto, size_t length, TF_Status* status) {
  Set(description, name, status, [&] { return ParsedShape(proto, length); });
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description, const char* name,
                                    const void* const* protos, const size_t* lengths, int count,
                                    TF_Status* status) {
  Set(description, name, status, [&] {
    Items(protos, count, "protos");
    Items(lengths, count, "lengths");
    return MakeList(count, [&](int i) { return ParsedShape(protos[i], lengths[i]); });
  });
}

void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name, const void* proto,
                          size_t length, TF_Status* status) {
  Set(description, name, status, [&] { return ParsedValue(proto, length); });
}
