#include "graphs.h"

#include <octave/Cell.h>

#include <charconv>

#include "attributes.h"
#include "tensors.h"
#include "types.h"

namespace runnel_octave {
namespace {

Graph Self(Arguments arguments) { return Held<Graph>(arguments(0), "Graph"); }

TF_Operation* FindNode(const Graph& graph, const std::string& name) {
  TF_Operation* node = TF_GraphOperationByName(graph.get(), name.c_str());
  if (!node) throw Failure{"the graph has no node '" + name + "'", TF_NOT_FOUND};
  return node;
}

std::vector<TF_Output> FindOutputs(const Graph& graph, const octave_value& names) {
  std::vector<TF_Output> outputs;
  for (const std::string& name : Texts(names, "a tensor's name"))
    outputs.push_back(FindOutput(graph, name));
  return outputs;
}

Setter Input(const Graph& graph, const octave_value& names) {
  if (names.iscell())
    return [list = FindOutputs(graph, names)](auto* node) {
      TF_AddInputList(node, list.data(), list.size());
    };
  const std::string name = Text(names, "an input, which names a tensor,");
  if (TF_Operation* control = FindTarget(graph, name))
    return [=](auto* node) { TF_AddControlInput(node, control); };
  return [output = FindOutput(graph, name)](auto* node) { TF_AddInput(node, output); };
}

// "Op", or else "Op_N" with a number that is free. Doubling and halving find one in few tries.
std::string UnusedName(const Graph& graph, const std::string& op) {
  const auto name = [&](int n) { return n == 0 ? op : op + "_" + std::to_string(n); };
  const auto taken = [&](int n) { return TF_GraphOperationByName(graph.get(), name(n).c_str()); };
  int low = -1, free = 0;
  for (; taken(free); free = 2 * free + 1) low = free;
  while (free - low > 1) {
    const int middle = (low + free) / 2;
    (taken(middle) ? low : free) = middle;
  }
  return name(free);
}

octave_value_list AddOperation(Arguments arguments) {
  const Graph graph = Self(arguments);
  const std::string op = Text(arguments(1), "the op");
  if (!arguments(2).iscell()) throw Failure{"the inputs must be a cell array of tensors' names"};
  const Cell inputs = arguments(2).cell_value();
  std::vector<Setter> setters;
  for (octave_idx_type i = 0; i < inputs.numel(); ++i) setters.push_back(Input(graph, inputs(i)));
  std::string name = UnusedName(graph, op);
  for (const auto& [key, value] : Named(arguments, 3)) {
    if (key == "name")
      name = Text(value, "the name");
    else
      setters.push_back(Attribute(op, key, value));
  }

  TF_OperationDescription* description = TF_NewOperation(graph.get(), op.c_str(), name.c_str());
  for (const Setter& set : setters) set(description);
  TF_Operation* node = Checked(TF_FinishOperation, description);
  octave_value_list outputs;
  for (int i = 0; i < TF_OperationNumOutputs(node); ++i) outputs(i) = NameOf({node, i});
  return outputs.empty() ? ovl("^" + name) : outputs;
}

octave_value_list Constant(Arguments arguments) {
  const Tensor tensor = ToTensor(arguments(1));
  const char* dtype = TypeOf(TF_TensorType(tensor.get())).name;
  return AddOperation(ovl(arguments(0), "Const", Cell(), "dtype", dtype, "value", Hold(tensor)));
}

octave_value_list Gradients(Arguments arguments) {
  const Graph graph = Self(arguments);
  std::vector<TF_Output> y = FindOutputs(graph, arguments(1)), x = FindOutputs(graph, arguments(2));
  std::vector<TF_Output> gradients(x.size());
  Checked([&](TF_Status* status) {
    TF_AddGradients(graph.get(), y.data(), y.size(), x.data(), x.size(), nullptr, status,
                    gradients.data());
  });
  octave_value_list names;
  for (const TF_Output gradient : gradients) names.append(octave_value(NameOf(gradient)));
  return names;
}

octave_value_list Import(Arguments arguments) {
  const Graph graph = Self(arguments);
  if (!arguments(1).is_uint8_type()) throw Failure{"a GraphDef must be an array of uint8"};
  const uint8NDArray bytes = arguments(1).uint8_array_value();
  const TF_Buffer buffer = {bytes.data(), static_cast<size_t>(bytes.numel()), nullptr};
  const Owned<TF_ImportGraphDefOptions> options(TF_NewImportGraphDefOptions(),
                                                TF_DeleteImportGraphDefOptions);
  TF_ImportGraphDefOptionsSetPrefix(options.get(), Text(arguments(2), "the prefix").c_str());
  Checked(TF_GraphImportGraphDef, graph.get(), &buffer, options.get());
  return {};
}

octave_value_list Export(Arguments arguments) {
  const Owned<TF_Buffer> buffer(TF_NewBuffer(), TF_DeleteBuffer);
  Checked(TF_GraphToGraphDef, Self(arguments).get(), buffer.get());
  return ovl(TypeOf(TF_UINT8).make(buffer->data, dim_vector(1, buffer->length)));
}

octave_value_list Operations(Arguments arguments) {
  const Graph graph = Self(arguments);
  std::vector<TF_Operation*> nodes;
  for (size_t at = 0; TF_Operation* node = TF_GraphNextOperation(graph.get(), &at);)
    nodes.push_back(node);
  Cell names(1, nodes.size()), ops(1, nodes.size());
  for (octave_idx_type i = 0; i < names.numel(); ++i) {
    names(i) = TF_OperationName(nodes[i]);
    ops(i) = TF_OperationOpType(nodes[i]);
  }
  return ovl(names, ops);
}

octave_value_list DataType(Arguments arguments) {
  const Graph graph = Self(arguments);
  const TF_Output output = FindOutput(graph, Text(arguments(1), "the name"));
  KnownDims(graph, output);  // Fails if the node has no such output.
  return ovl(TypeOf(TF_OperationOutputType(output)).name);
}

octave_value_list Shape(Arguments arguments) {
  const Graph graph = Self(arguments);
  return ovl(FromPartialDims(KnownDims(graph, FindOutput(graph, Text(arguments(1), "the name")))));
}

}  // namespace

Graph NewGraph() { return {TF_NewGraph(), TF_DeleteGraph}; }

TF_Output FindOutput(const Graph& graph, const std::string& name) {
  const size_t colon = name.find(':');
  TF_Output output = {FindNode(graph, name.substr(0, colon)), 0};
  if (colon == std::string::npos) return output;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, output.index);
  if (error != std::errc() || stop != end || output.index < 0)
    throw Failure{"'" + name + "' is not a tensor's name, such as 'node:0'"};
  return output;
}

TF_Operation* FindTarget(const Graph& graph, const std::string& name) {
  if (name[0] == '^') return FindNode(graph, name.substr(1));
  TF_Operation* node = TF_GraphOperationByName(graph.get(), name.c_str());
  return TF_OperationNumOutputs(node) == 0 ? node : nullptr;
}

std::string NameOf(TF_Output output) {
  return output.oper ? TF_OperationName(output.oper) + (":" + std::to_string(output.index)) : "";
}

PartialDims KnownDims(const Graph& graph, TF_Output output) {
  const int rank = Checked(TF_GraphGetTensorNumDims, graph.get(), output);
  if (rank < 0) return {};
  Dims dims(rank);
  Checked(TF_GraphGetTensorShape, graph.get(), output, dims.data(), rank);
  return dims;
}

Commands GraphCommands() {
  return {
      {"TF_Graph", {0, [](Arguments) { return ovl(Hold(NewGraph())); }}},
      {"TF_Graph.addOperation", {3, AddOperation}},
      {"TF_Graph.constant", {2, Constant}},
      {"TF_Graph.gradients", {3, Gradients}},
      {"TF_Graph.importGraphDef", {3, Import}},
      {"TF_Graph.toGraphDef", {1, Export}},
      {"TF_Graph.operations", {1, Operations}},
      {"TF_Graph.dataType", {2, DataType}},
      {"TF_Graph.dims", {2, Shape}},
  };
}

}  // namespace runnel_octave
