#include "c_api/handles.h"
#include "format/codec.h"

using namespace runnel;

struct TF_ImportGraphDefOptions {
  ImportGraphDefOptions options;
  Status status;  // The first fault in setting them.
};

struct TF_ImportGraphDefResults {
  ImportGraphDefResults results;
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> opers;
  std::vector<const char*> missing_names;
  std::vector<int> missing_indices;
};

namespace {

void Set(TF_ImportGraphDefOptions* options, FunctionRef<void(ImportGraphDefOptions&)> change) {
  if (options) options->status.Update(Catching([&] { change(options->options); }));
}

ImportGraphDefResults Import(TF_Graph* graph, const TF_Buffer* graph_def,
                             const TF_ImportGraphDefOptions* options) {
  if (options) ThrowIfError(options->status);
  return GraphOf(graph).Import(
      Decode<GraphDef>(Bytes(graph_def, "graph_def"), Code::kInvalidArgument, "the GraphDef"),
      options ? options->options : ImportGraphDefOptions());
}

template <class T>
void Expose(TF_ImportGraphDefResults* results, std::vector<T> TF_ImportGraphDefResults::* list,
            int* count, T** items) {
  if (count) *count = results ? static_cast<int>((results->*list).size()) : 0;
  if (items) *items = results ? (results->*list).data() : nullptr;
}

}  // namespace

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  Set(options, [&](auto& o) { o.prefix = prefix ? prefix : ""; });
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  Set(options, [&](auto& o) { o.default_device = device ? device : ""; });
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                              unsigned char uniquify) {
  Set(options, [&](auto& o) { o.uniquify_names = uniquify; });
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char uniquify) {
  Set(options, [&](auto& o) { o.uniquify_prefix = uniquify; });
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement) {
  Set(options,
      [&](auto& o) { o.input_map[TensorId(Text(name, "name"), index)] = ToPort(replacement); });
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* replacement) {
  TF_ImportGraphDefOptionsAddInputMapping(options, name, Port::kControl,
                                          {replacement, Port::kControl});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* oper) {
  Set(options, [&](auto& o) { o.control_dependencies.push_back(ToNode(oper)); });
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  Set(options, [&](auto& o) { o.return_tensors.emplace_back(Text(name, "name"), index); });
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return options ? static_cast<int>(options->options.return_tensors.size()) : 0;
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name) {
  Set(options, [&](auto& o) { o.return_nodes.emplace_back(Text(name, "name")); });
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return options ? static_cast<int>(options->options.return_nodes.size()) : 0;
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  Guarded(status, [&] { Import(graph, graph_def, options); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int num_outputs,
                                             TF_Status* status) {
  Guarded(status, [&] {
    const int asked = TF_ImportGraphDefOptionsNumReturnOutputs(options);
    Require(num_outputs == asked, "expected room for {} outputs, got {}", asked, num_outputs);
    const std::span<TF_Output> room = Items(outputs, num_outputs, "outputs");
    std::ranges::transform(Import(graph, graph_def, options).return_tensors, room.begin(),
                           ToOutput);
  });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return Guarded(status, [&] {
    auto own = std::make_unique<TF_ImportGraphDefResults>(Import(graph, graph_def, options));
    for (const Port& port : own->results.return_tensors) own->outputs.push_back(ToOutput(port));
    for (const Node* node : own->results.return_nodes) own->opers.push_back(ToOperation(node));
    for (const auto& [name, index] : own->results.missing_unused_input_map_keys) {
      own->missing_names.push_back(name.c_str());
      own->missing_indices.push_back(index);
    }
    return own.release();
  });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResultsNoSerialization(
    TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
    TF_Status* status) {
  return TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs) {
  Expose(results, &TF_ImportGraphDefResults::outputs, count, outputs);
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers) {
  Expose(results, &TF_ImportGraphDefResults::opers, count, opers);
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices) {
  Expose(results, &TF_ImportGraphDefResults::missing_names, count, names);
  Expose(results, &TF_ImportGraphDefResults::missing_indices, count, indices);
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }
