#include "c_api/handles.h"
#include "compile/shape_inference.h"
#include "core/heap.h"
#include "format/codec.h"
#include "format/wire.h"
#include "runnel/graph_runner.h"

namespace runnel {
namespace {

struct HandleData : Message {
  struct Entry : Message {
    std::optional<TensorShapeProto> shape;
    DType dtype = DType::kInvalid;

    static void Fields(auto& m, auto&& field) {
      field(1, "shape", m.shape);
      field(2, "dtype", m.dtype);
    }
  };

  bool is_set = false;
  std::vector<Entry> shape_and_type;

  static void Fields(auto& m, auto&& field) {
    field(1, "is_set", m.is_set);
    field(2, "shape_and_type", m.shape_and_type);
  }
};

ShapeInference& InferenceFor(TF_Graph* graph, TF_Output output) {
  GraphOf(graph).Check(ToPort(output));
  return ShapeInference::Of(*graph->graph);
}

bool DependsOnlyOnConstants(const Node& root) {
  std::set<const Node*> seen = {&root};
  for (std::vector<const Node*> stack = {&root}; !stack.empty();) {
    const Node& node = *stack.back();
    stack.pop_back();
    if (!node.op || node.signature->is_stateful || node.def.op == "PlaceholderWithDefault" ||
        (node.role() != Role::kNone && node.role() != Role::kIdentity))
      return false;
    std::vector<const Node*> sources = node.controls;
    for (const Port& input : node.inputs) sources.push_back(input.node);
    std::ranges::copy_if(sources, std::back_inserter(stack),
                         [&](const Node* source) { return seen.insert(source).second; });
  }
  return true;
}

}  // namespace
}  // namespace runnel

using namespace runnel;

TF_Graph* TF_NewGraph() {
  return Guarded(nullptr, [] { return new TF_Graph; });
}

void TF_DeleteGraph(TF_Graph* graph) {
  delete graph;
  ReturnFreedMemory();
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  return graph && name ? ToOperation(graph->graph->FindNode(name)) : nullptr;
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  if (graph == nullptr || position == nullptr || !std::in_range<int>(*position)) return nullptr;
  const Node* node = graph->graph->FindNodeId(static_cast<int>(*position));
  if (node) ++*position;
  return ToOperation(node);
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  Guarded(status, [&] { FillBuffer(graph_def, Encode(GraphOf(graph).ToDef())); });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status) {
  Guarded(status, [&] { FillBuffer(version_def, Encode(GraphOf(graph).versions())); });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_name, TF_Buffer* op_def, TF_Status* status) {
  Guarded(status, [&] {
    FillBuffer(op_def,
               Encode(SignatureNamed(std::string(Text(op_name, "op_name")), &GraphOf(graph))));
  });
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  return Guarded(
      status, [&] { return InferenceFor(graph, output).ShapeOf(ToPort(output)).rank(); }, -1);
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  Guarded(status, [&] {
    const Shape shape = InferenceFor(graph, output).ShapeOf(ToPort(output));
    Require(shape.rank() == num_dims, "expected num_dims to be {}, got {}", shape.rank(), num_dims);
    std::ranges::copy(shape, Items(dims, std::max(num_dims, 0), "dims").begin());
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status) {
  Guarded(status,
          [&] { InferenceFor(graph, output).Refine(ToPort(output), ToShape(dims, num_dims)); });
}

unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result,
                                     TF_Status* status) {
  return Guarded(status, [&] {
    Required(result, "result") = nullptr;
    const Port port = ToPort(output);
    std::vector<Tensor> values = {InferenceFor(graph, output).ConstantOf(port)};
    if (!values[0] &&
        (!DependsOnlyOnConstants(*port.node) ||
         !GraphRunner().Run(graph->graph.get(), nullptr, {}, {port.name()}, &values).ok()))
      return false;
    *result = NewTensor(values[0].Copy());
    return true;
  });
}

TF_Buffer* TF_GetHandleShapeAndType(TF_Graph* graph, TF_Output output) {
  return Guarded(nullptr, [&]() -> TF_Buffer* {
    const auto referent = InferenceFor(graph, output).ReferentOf(ToPort(output));
    if (!referent) return nullptr;
    return NewBuffer(wire::WriteMessage(HandleData{
        .is_set = true,
        .shape_and_type = {{.shape = ToProto(referent->shape), .dtype = referent->dtype}}}));
  });
}

void TF_SetHandleShapeAndType(TF_Graph* graph, TF_Output output, const void* proto, size_t length,
                              TF_Status* status) {
  Guarded(status, [&] {
    ShapeInference& inference = InferenceFor(graph, output);
    const auto data =
        ParseWire<HandleData>(Bytes(proto, length), Code::kInvalidArgument, "the HandleData");
    if (data.shape_and_type.empty() || ToPort(output).dtype() != DType::kResource) return;
    const HandleData::Entry& entry = data.shape_and_type[0];
    inference.SetReferent(ToPort(output),
                          {entry.dtype, entry.shape ? ToShape(*entry.shape) : Shape()});
  });
}

void TF_SetRequireShapeInferenceFns(TF_Graph* /*graph*/, bool /*require*/) {}
