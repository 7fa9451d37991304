// Changing nodes that are in a graph already.
#include "c_api/attr_values.h"
#include "compile/shape_inference.h"

using namespace runnel;

namespace {

void Edit(TF_Graph* graph, TF_Operation* oper, TF_Status* status,
          FunctionRef<void(NodeDef&)> edit) {
  Guarded(status, [&] { GraphOf(graph).Edit(ToNode(oper), edit); });
}

bool IsControl(const std::string& input) { return input.starts_with('^'); }

}  // namespace

void TF_UpdateEdge(TF_Graph* graph, TF_Output source, TF_Input input, TF_Status* status) {
  Guarded(status, [&] {
    const Port fresh = ToPort(source);
    const Node& node = NodeOf(input.oper);
    GraphOf(graph).Check(fresh);
    graph->graph->Check(&node);
    if (input.index < 0 || input.index >= node.num_inputs())
      Fail(Code::kOutOfRange, "there is no input {} of '{}', which has {}", input.index,
           node.name(), node.num_inputs());
    const Port old = node.inputs[input.index];
    ShapeInference& inference = ShapeInference::Of(*graph->graph);
    Require(RemoveRef(fresh.dtype()) == RemoveRef(old.dtype()) &&
                inference.ShapeOf(fresh).CompatibleWith(inference.ShapeOf(old)),
            "'{}', which is {} {}, cannot replace '{}', which is {} {}", fresh.name(),
            fresh.dtype(), inference.ShapeOf(fresh), old.name(), old.dtype(),
            inference.ShapeOf(old));
    graph->graph->Edit(&node, [&](NodeDef& def) {
      std::ranges::stable_partition(def.input, std::not_fn(IsControl));
      def.input[input.index] = InputName(fresh);
    });
  });
}

void TF_AddWhileInputHack(TF_Graph* graph, TF_Output source, TF_Operation* oper,
                          TF_Status* status) {
  Guarded(status, [&] {
    GraphOf(graph).Check(ToPort(source));
    if (NodeOf(oper).role() != Role::kWhile)
      Fail(Code::kInternal, "'{}' is not a While node", NodeOf(oper).name());
    graph->graph->Edit(ToNode(oper), [&](NodeDef& def) {
      def.input.insert(std::ranges::stable_partition(def.input, std::not_fn(IsControl)).begin(),
                       InputName(ToPort(source)));
    });
  });
}

void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation* oper, TF_Operation* input) {
  Edit(graph, oper, nullptr, [&](NodeDef& def) {
    const std::string control = '^' + NodeOf(input).name();
    if (std::ranges::count(def.input, control) == 0) def.input.push_back(control);
  });
}

void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation* oper) {
  Edit(graph, oper, nullptr, [](NodeDef& def) { std::erase_if(def.input, IsControl); });
}

void TF_SetAttr(TF_Graph* graph, TF_Operation* oper, const char* name, TF_Buffer* attr_value,
                TF_Status* status) {
  Edit(graph, oper, status, [&](NodeDef& def) {
    const std::string_view bytes = Bytes(attr_value, "attr_value");
    SetAttr(def.attr, Text(name, "name"), ParsedValue(bytes.data(), bytes.size()));
  });
}

void TF_ClearAttr(TF_Graph* graph, TF_Operation* oper, const char* name, TF_Status* status) {
  Edit(graph, oper, status, [&](NodeDef& def) {
    std::erase_if(def.attr,
                  [key = Text(name, "name")](const auto& entry) { return entry.key == key; });
  });
}

void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* oper, const char* device) {
  Edit(graph, oper, nullptr, [&](NodeDef& def) { def.device = Text(device, "device"); });
}

void TF_SetFullType(TF_Graph* graph, TF_Operation* oper, const TF_Buffer* full_type) {
  Edit(graph, oper, nullptr, [&](NodeDef& def) {
    def.experimental_type = std::make_shared<OpaqueMessage>();
    def.experimental_type->unknown_fields = Bytes(full_type, "full_type");
  });
}
