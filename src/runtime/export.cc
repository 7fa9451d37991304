#include "runtime/export.h"

#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <set>

#include "compile/shape_inference.h"
#include "format/codec.h"
#include "format/tensor_proto.h"
#include "runtime/graph_variables.h"

namespace runnel {
namespace {

class Exporter {
 public:
  explicit Exporter(const Graph& graph) : graph_(graph) {}

  Port Need(const std::string& tensor, bool is_target = false) {
    const auto lock = graph_.Lock();
    const NodeSet& nodes = graph_.nodes();
    const Port port = is_target ? Port{&nodes.Get(SplitInput(tensor).first, Code::kNotFound)}
                                : nodes.GetPort(tensor, Code::kNotFound);
    for (std::vector<const Node*> pending = {port.node}; !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      if (!needed_.emplace(node->id, node).second) continue;
      for (const Port& input : node->inputs) pending.push_back(input.node);
      pending.insert(pending.end(), node->controls.begin(), node->controls.end());
    }
    return port;
  }

  Map<TensorInfo> Describe(const std::map<std::string, std::string>& tensors) {
    Map<TensorInfo> infos;
    for (const auto& [key, tensor] : tensors) {
      const Port port = Need(tensor);
      const Shape shape = ShapeInference::Of(graph_).ShapeOf(port);
      infos.push_back({{}, key, {{}, port.name(), RemoveRef(port.dtype()), ToProto(shape)}});
    }
    return infos;
  }

  void Finish(Export& result) {
    const auto lock = graph_.Lock();
    def_.library = graph_.functions().ToDef();
    for (const auto& [id, node] : needed_) {
      if (node->def.op.starts_with("Mutable")) {
        Fail(Code::kUnimplemented, "cannot save the entries of the table '{}'", node->name());
      }
      if (DeclaresVariable(*node)) result.variables.push_back(node);
      // It may ask to share a device with a node that is left out.
      std::erase_if(def_.node.emplace_back(node->FullDef()).attr,
                    [](const auto& entry) { return entry.key == "_class"; });
    }
    const auto is_taken = [&](const NodeDef& node) { return node.name.starts_with(scope_); };
    for (int i = 1; std::ranges::any_of(def_.node, is_taken); ++i)
      scope_ = fmt::format("save_{}/", i);
    if (!result.variables.empty()) AddSaver(result.variables, result.meta);
    result.meta.graph_def = std::move(def_);
  }

 private:
  std::string Add(const std::string& name, const char* op, std::vector<std::string> inputs,
                  Map<AttrValue> attrs = {}) {
    return def_.node
        .emplace_back(NodeDef{
            .name = scope_ + name, .op = op, .input = std::move(inputs), .attr = std::move(attrs)})
        .name;
  }

  std::string AddStrings(const std::string& name, const std::vector<std::string>& texts,
                         const Shape& shape) {
    NamedAttr value("value", AttrValue());
    Present(value.value.tensor) = {
        .dtype = DType::kString, .tensor_shape = ToProto(shape), .string_val = texts};
    return Add(name, "Const", {}, {value, NamedAttr("dtype", DType::kString)});
  }

  void AddSaver(const std::vector<const Node*>& variables, MetaGraphDef& meta) {
    std::vector<std::string> names;
    std::vector<DType> dtypes;
    for (const Node* variable : variables) {
      names.push_back(variable->name());
      dtypes.push_back(DTypeOfVariable(*variable));
    }
    const Shape shape = {std::ssize(names)};
    const NamedAttr text("dtype", DType::kString);
    const std::string path =
        Add("path", "PlaceholderWithDefault", {AddStrings("default_path", {"model"}, {})},
            {text, NamedAttr("shape", Shape())});
    std::vector<std::string> saved = {
        path, AddStrings("names", names, shape),
        AddStrings("slices", std::vector<std::string>(names.size()), shape)};
    const std::string restore = Add("RestoreV2", "RestoreV2", saved, {NamedAttr("dtypes", dtypes)});
    std::vector<std::string> assignments;
    CollectionDef listed;
    for (size_t i = 0; i < names.size(); ++i) {
      const bool resource = variables[i]->def.op == "VarHandleOp";
      const NamedAttr dtype(resource ? "dtype" : "T", dtypes[i]);
      const std::string value = fmt::format("{}:{}", restore, i);
      const std::string assign =
          Add(fmt::format("assign_{}", i), resource ? "AssignVariableOp" : "Assign",
              {names[i], value}, {dtype});
      const std::string read = Add(fmt::format("read_{}", i),
                                   resource ? "ReadVariableOp" : "Identity", {names[i]}, {dtype});
      assignments.push_back('^' + assign);
      saved.push_back(read);
      Present(listed.bytes_list)
          .value.push_back(Encode(VariableDef{.variable_name = names[i] + ":0",
                                              .initializer_name = assign,
                                              .snapshot_name = read + ":0",
                                              .is_resource = resource}));
    }
    const std::string save =
        Add("SaveV2", "SaveV2", std::move(saved), {NamedAttr("dtypes", dtypes)});

    meta.saver_def =
        SaverDef{.filename_tensor_name = path + ":0",
                 .save_tensor_name = Add("saved_path", "Identity", {path, '^' + save},
                                         {NamedAttr("T", DType::kString)}) +
                                     ":0",
                 .restore_op_name = Add("restore_all", "NoOp", std::move(assignments))};
    constexpr int kVersionField = 7;
    protozero::pbf_writer(meta.saver_def->unknown_fields).add_enum(kVersionField, 2);
    meta.collection_def.push_back({{}, "variables", std::move(listed)});
  }

  const Graph& graph_;
  std::map<int, const Node*> needed_;
  GraphDef def_ = {.versions = graph_.versions()};
  std::string scope_ = "save/";
};

}  // namespace

Export ExportGraph(const Graph& graph, const ModelContents& contents,
                   std::vector<AssetFileDef> assets) {
  Require(!contents.signatures.empty(), "a SavedModel needs a signature");
  Require(!contents.tags.empty(), "a SavedModel needs a tag");
  Exporter exporter(graph);
  Export result;
  MetaGraphDef& meta = result.meta;
  meta.meta_info_def.tags = contents.tags;
  for (const auto& [key, signature] : contents.signatures) {
    Require(!signature.outputs.empty(), "the signature '{}' has no outputs", key);
    meta.signature_def.push_back({{},
                                  key,
                                  {.inputs = exporter.Describe(signature.inputs),
                                   .outputs = exporter.Describe(signature.outputs),
                                   .method_name = "tensorflow/serving/predict"}});
  }
  if (!contents.init_op.empty()) {
    CollectionDef init;
    Present(init.node_list).value = {exporter.Need(contents.init_op, true).node->name()};
    meta.collection_def.push_back({{}, "saved_model_main_op", std::move(init)});
  }
  for (const AssetFileDef& asset : assets) exporter.Need(asset.tensor_info.name);
  meta.asset_file_def = std::move(assets);
  exporter.Finish(result);
  return result;
}

}  // namespace runnel
