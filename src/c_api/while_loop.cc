#include "graph/while_loop.h"

#include "c_api/handles.h"
#include "compile/shape_inference.h"
#include "runnel/node_builder.h"

using namespace runnel;

namespace {

// All that TF_WhileParams points to. It is found again from the condition's graph.
struct Loop : TF_Graph {
  std::shared_ptr<Graph> parent;
  std::vector<Port> initial;
  TF_Graph body;
  std::vector<TF_Output> condition_inputs, body_inputs, body_outputs;
};

TF_Output AddArgument(Graph& part, const std::string& name, DType dtype, const Shape& shape) {
  const Node* node = nullptr;
  ThrowIfError(NodeBuilder(name, "Placeholder")
                   .Attr("dtype", dtype)
                   .Attr("shape", shape)
                   .Finalize(&part, &node));
  return ToOutput({node, 0});
}

std::unique_ptr<Loop> TakeLoop(const TF_WhileParams* params) {
  return std::unique_ptr<Loop>(params ? static_cast<Loop*>(params->cond_graph) : nullptr);
}

}  // namespace

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int count, TF_Status* status) {
  Loop* made = Guarded(status, [&] {
    auto loop = std::make_unique<Loop>();
    loop->parent = Required(graph, "graph").graph;
    loop->initial = ToPorts(inputs, count, "inputs");
    Require(count > 0, "a loop needs at least one input");
    for (size_t i = 0; const Port& port : loop->initial) {
      loop->parent->Check(port);
      const DType dtype = RemoveRef(port.dtype());
      loop->condition_inputs.push_back(
          AddArgument(*loop->graph, fmt::format("cond_input{}", i), dtype, Shape::Unknown()));
      loop->body_inputs.push_back(AddArgument(*loop->body.graph, fmt::format("body_input{}", i++),
                                              dtype, Shape::Unknown()));
    }
    loop->body_outputs.assign(count, {nullptr, -1});
    return loop.release();
  });
  if (made == nullptr)
    return {0, nullptr, nullptr, {nullptr, 0}, nullptr, nullptr, nullptr, nullptr};
  return {count,
          made,
          made->condition_inputs.data(),
          {nullptr, -1},
          &made->body,
          made->body_inputs.data(),
          made->body_outputs.data(),
          nullptr};
}

void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs) {
  const std::unique_ptr<Loop> loop = TakeLoop(params);
  Guarded(status, [&] {
    Require(loop != nullptr, "the parameters did not come from a successful TF_NewWhile()");
    const int count = params->ninputs;
    Require(params->cond_output.oper != nullptr, "'cond_output' has not been set");
    for (int i = 0; i < count; ++i)
      Require(params->body_outputs[i].oper != nullptr, "body_outputs[{}] has not been set", i);
    const std::span<TF_Output> room = Items(outputs, count, "outputs");
    const std::vector<Port> exits =
        AddWhileLoop(*loop->parent, std::string(Text(params->name, "name")), loop->initial,
                     {*loop->graph,
                      ToPorts(params->cond_inputs, count, "cond_inputs"),
                      {ToPort(params->cond_output)}},
                     {*loop->body.graph, ToPorts(params->body_inputs, count, "body_inputs"),
                      ToPorts(params->body_outputs, count, "body_outputs")});
    std::ranges::transform(exits, room.begin(), ToOutput);
  });
}

void TF_AbortWhile(const TF_WhileParams* params) { TakeLoop(params); }
