#include "c_api/attr_values.h"
#include "format/codec.h"
#include "graph/make_function.h"

using namespace runnel;

TF_Function* TF_GraphToFunction(const TF_Graph* body, const char* name, unsigned char append_hash,
                                int num_opers, const TF_Operation* const* opers, int num_inputs,
                                const TF_Output* inputs, int num_outputs, const TF_Output* outputs,
                                const char* const* output_names, const TF_FunctionOptions* options,
                                const char* description, TF_Status* status) {
  return TF_GraphToFunctionWithControlOutputs(body, name, append_hash, num_opers, opers, num_inputs,
                                              inputs, num_outputs, outputs, output_names, 0,
                                              nullptr, nullptr, options, description, status);
}

TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* body, const char* name, unsigned char append_hash, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, int num_control_outputs,
    const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* /*options*/, const char* description, TF_Status* status) {
  return Guarded(status, [&] {
    FunctionSpec spec = {
        .name = std::string(Text(name, "name")),
        .description = description ? description : "",
        .append_hash = append_hash != 0,
        .arguments = ToPorts(inputs, num_inputs, "inputs"),
        .results = ToPorts(outputs, num_outputs, "outputs"),
        .result_names = ToStrings(output_names, output_names ? num_outputs : 0, "output_names"),
        .effects = ToNodes(control_outputs, num_control_outputs, "control_outputs"),
        .effect_names =
            ToStrings(control_output_names, control_output_names ? num_control_outputs : 0,
                      "control_output_names")};
    if (num_opers != -1) spec.body = ToNodes(opers, num_opers, "opers");
    return new TF_Function{MakeFunction(GraphOf(body), spec)};
  });
}

void TF_DeleteFunction(TF_Function* function) { delete function; }

const char* TF_FunctionName(TF_Function* function) {
  return function ? function->def.signature.name.c_str() : "";
}

TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length, TF_Status* status) {
  return Guarded(status, [&] {
    return new TF_Function{
        Decode<FunctionDef>(Bytes(proto, length), Code::kInvalidArgument, "the FunctionDef")};
  });
}

void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status) {
  Guarded(status, [&] { FillBuffer(function_def, Encode(Required(function, "function").def)); });
}

void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* proto,
                                  size_t length, TF_Status* status) {
  Guarded(status, [&] {
    SetAttr(Required(function, "function").def.attr, Text(name, "name"),
            ParsedValue(proto, length));
  });
}

void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* attr_value,
                                  TF_Status* status) {
  Guarded(status, [&] {
    const AttrValue* value = Find(Required(function, "function").def.attr, Text(name, "name"));
    Require(value != nullptr, "the function '{}' has no attribute '{}'", TF_FunctionName(function),
            name);
    FillBuffer(attr_value, Encode(*value));
  });
}

void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient,
                          TF_Status* status) {
  Guarded(status, [&] {
    FunctionDefLibrary library = {.function = {ToLazy(Required(function, "function").def)}};
    if (gradient) {
      library.function.push_back(ToLazy(gradient->def));
      library.gradient.push_back({{}, function->def.signature.name, gradient->def.signature.name});
    }
    GraphOf(graph).AddFunctions(std::move(library));
  });
}

int TF_GraphNumFunctions(TF_Graph* graph) {
  if (graph == nullptr) return 0;
  const auto lock = graph->graph->Lock();
  return graph->graph->functions().size();
}

int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int capacity,
                         TF_Status* status) {
  return Guarded(status, [&] {
    const auto lock = GraphOf(graph).Lock();
    std::vector<std::unique_ptr<TF_Function>> copies;
    for (const LazyFunctionDef& def : graph->graph->functions().ToDef().function) {
      if (std::ssize(copies) >= capacity) break;
      copies.push_back(std::make_unique<TF_Function>(FromLazy(def)));
    }
    for (size_t i = 0; TF_Function * &function : Items(functions, std::ssize(copies), "functions"))
      function = copies[i++].release();
    return static_cast<int>(copies.size());
  });
}
