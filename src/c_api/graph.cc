#include "c_api/handles.h"
#include "compile/compile.h"
#include "format/codec.h"

using runnel::Guarded;
using runnel::Required;

struct TF_ImportGraphDefOptions {
  std::string prefix;
};

namespace {

runnel::Shape ShapeOf(TF_Graph* graph, TF_Output output) {
  const runnel::Graph& source = *Required(graph, "graph").graph;
  source.Check(runnel::ToPort(output));
  return InferShape(source, runnel::ToPort(output));
}

}  // namespace

TF_Graph* TF_NewGraph() {
  return Guarded(nullptr, [] { return new TF_Graph; });
}

void TF_DeleteGraph(TF_Graph* graph) { delete graph; }

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  Guarded(nullptr, [&] { options->prefix = prefix ? prefix : ""; });
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  Guarded(status, [&] {
    const TF_Buffer& bytes = Required(graph_def, "graph_def");
    auto def =
        runnel::Decode<runnel::GraphDef>({static_cast<const char*>(bytes.data), bytes.length},
                                         runnel::Code::kInvalidArgument, "the GraphDef");
    Required(graph, "graph").graph->Import(std::move(def), options ? options->prefix : "");
  });
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  Guarded(status, [&] {
    runnel::FillBuffer(Required(graph_def, "graph_def"),
                       Encode(Required(graph, "graph").graph->ToDef()));
  });
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  if (graph == nullptr || name == nullptr) return nullptr;
  const auto lock = graph->graph->Lock();
  return ToOperation(graph->graph->nodes().Find(name));
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  const auto lock = graph->graph->Lock();
  const runnel::NodeSet& nodes = graph->graph->nodes();
  return std::cmp_less(*position, nodes.size())
             ? ToOperation(&nodes[static_cast<int>((*position)++)])
             : nullptr;
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  int rank = -1;
  Guarded(status, [&] { rank = ShapeOf(graph, output).rank(); });
  return rank;
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  Guarded(status, [&] {
    const runnel::Shape shape = ShapeOf(graph, output);
    runnel::Require(shape.rank() == num_dims, "expected num_dims to be {}, got {}", shape.rank(),
                    num_dims);
    std::ranges::copy(shape.sizes(), dims);
  });
}
