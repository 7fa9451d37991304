// Writes the folder of a SavedModel.
#include <protozero/pbf_writer.hpp>

#include <algorithm>

#include "core/file.h"
#include "core/replacing_folder.h"
#include "format/codec.h"
#include "graph/graph.h"
#include "runtime/export.h"
#include "runtime/graph_variables.h"
#include "runtime/saved_model.h"

namespace runnel {
namespace {

constexpr const char* kCheckpoint = "variables/variables";

bool IsGraphFile(const std::string& path) {
  return path == "saved_model.pb" || path == "saved_model.pbtxt";
}

// A fingerprint is made from the variables too.
bool HoldsValues(const std::string& path) {
  return path == "fingerprint.pb" || path.starts_with(fmt::format("{}.", kCheckpoint));
}

const Graph& GraphOf(Session* session) {
  const std::shared_ptr<Graph>& graph = Required(session, "session").graph();
  if (!graph) Fail(Code::kFailedPrecondition, "the session has no graph");
  return *graph;
}

void Write(const std::string& path, FunctionRef<void(const ReplacingFolder&)> fill) {
  const ReplacingFolder folder(path);
  if (folder.replaces_files() && !MaybeSavedModelDirectory(LocalPath(path)))
    Fail(Code::kAlreadyExists, "'{}' has files, and is not a SavedModel that could be replaced",
         path);
  fill(folder);
  folder.Commit([](const std::string& file) { return !IsGraphFile(file) && !HoldsValues(file); });
}

// The largest of the meta graphs in `source` whose nodes the graph has.
MetaGraphDef LoadedMetaGraph(const Graph& graph, const std::string& source) {
  const auto is_loaded = [&](const NodeDef& def) {
    const Node* node = graph.FindNode(def.name);
    if (node == nullptr || !DeclaresVariable(*node)) return node != nullptr;
    const AttrValue* shape = Find(def.attr, "shape");
    return shape && shape->shape && ToShape(*shape->shape) == ToShape(*node->attr("shape").shape);
  };
  const auto has_function = [&](const LazyFunctionDef& def) {
    const auto lock = graph.Lock();
    return graph.functions().FindSignature(def.signature.name) != nullptr;
  };
  std::vector<MetaGraphDef> metas = ReadSavedModel(source);
  std::erase_if(metas, [&](const MetaGraphDef& meta) {
    return !std::ranges::all_of(meta.graph_def.node, is_loaded) ||
           !std::ranges::all_of(meta.graph_def.library.function, has_function);
  });
  if (metas.empty())
    Fail(Code::kFailedPrecondition, "the session was not loaded from the model that is in '{}'",
         source);
  return std::move(*std::ranges::max_element(
      metas, {}, [](const MetaGraphDef& meta) { return meta.graph_def.node.size(); }));
}

// What only the model's other meta graphs use stays as it was.
void KeepUnsaved(const std::string& old_prefix, const std::string& prefix) {
  const std::unique_ptr<Checkpoint> old = Checkpoint::OpenV2(old_prefix);
  const std::unique_ptr<Checkpoint> saved = Checkpoint::OpenV2(prefix);
  std::vector<SavedTensor> rest;
  for (const auto& [name, listing] : old->listings()) {
    if (!saved->listings().contains(name)) rest.push_back({name, old->Read(name, listing.dtype)});
  }
  if (rest.empty()) return;
  const std::string parts[] = {prefix, prefix + "_rest"};
  WriteCheckpoint(parts[1], rest);
  MergeCheckpoints(parts, prefix);
}

}  // namespace

Status SaveModel(Session* session, const ModelContents& contents, const std::string& folder) {
  return Catching([&] {
    const Graph& graph = GraphOf(session);
    ModelContents complete = contents;
    std::vector<AssetFileDef> assets;
    if (!contents.source.empty()) {
      const MetaGraphDef loaded = LoadedMetaGraph(graph, contents.source);
      assets = AssetsOf(loaded);
      if (complete.init_op.empty()) complete.init_op = InitOpName(loaded);
    }
    Export model = ExportGraph(graph, complete, std::move(assets));
    Write(folder, [&](const ReplacingFolder& into) {
      if (!contents.source.empty())
        into.CopyFrom(contents.source,
                      [](const std::string& file) { return file.starts_with("assets/"); });
      if (!model.variables.empty())
        WriteCheckpoint(into / kCheckpoint, ValuesOfVariables(*session, model.variables));
      SavedModelDef def;
      constexpr int kSchemaVersionField = 1;
      protozero::pbf_writer(def.unknown_fields).add_int64(kSchemaVersionField, 1);
      def.meta_graphs.push_back(std::move(model.meta));
      ReplacingFile file(into / "saved_model.pb");
      file.Write(Encode(def));
      file.Commit();
    });
  });
}

Status SaveModelLike(Session* session, const std::string& source, const std::string& folder) {
  return Catching([&] {
    const Graph& graph = GraphOf(session);
    const MetaGraphDef meta = LoadedMetaGraph(graph, source);
    const bool has_variables = std::ranges::any_of(meta.graph_def.node, [&](const NodeDef& def) {
      return DeclaresVariable(*graph.FindNode(def.name));
    });
    if (has_variables && !meta.saver_def)
      Fail(Code::kFailedPrecondition,
           "the model in '{}' has variables but no saver, so it cannot hold their values", source);
    Write(folder, [&](const ReplacingFolder& into) {
      into.CopyFrom(source, [](const std::string& file) { return !HoldsValues(file); });
      const std::string old_prefix = source + "/" + kCheckpoint;
      const bool had_checkpoint = PathExists(old_prefix + ".index");
      if (!meta.saver_def || (!had_checkpoint && !has_variables)) return;
      const NamedTensorList path = {
          {meta.saver_def->filename_tensor_name, Tensor::String(into / kCheckpoint)}};
      std::vector<Tensor> saved;
      ThrowIfError(session->Run(path, {meta.saver_def->save_tensor_name}, {}, &saved));
      if (had_checkpoint) KeepUnsaved(old_prefix, into / kCheckpoint);
    });
  });
}

}  // namespace runnel
