#include "runtime/saved_model.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "format/codec.h"
#include "gradients/custom.h"
#include "graph/node_set.h"
#include "runtime/request.h"

namespace runnel {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kInitSignature = "__saved_model_init_op";

using NamedFeeds = std::map<std::string, Tensor>;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

NamedFeeds AssetFeeds(const MetaGraphDef& meta, const fs::path& folder) {
  NamedFeeds feeds;
  for (const AssetFileDef& asset : AssetsOf(meta)) {
    feeds[asset.tensor_info.name] =
        Tensor::String((folder / "assets" / fs::path(asset.filename).relative_path()).string());
  }
  return feeds;
}

std::string NodeName(const std::string& tensor) { return tensor.substr(0, tensor.find(':')); }

// Empty if there is none.
fs::path ModelFile(const std::string& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (fs::path path = fs::path(folder) / name; Exists(path)) return path;
  }
  return {};
}

}  // namespace

std::vector<MetaGraphDef> ReadSavedModel(const std::string& folder) {
  if (const fs::path path = ModelFile(folder); !path.empty())
    return ReadMessageFile<SavedModelDef>(path).meta_graphs;
  Fail(Code::kNotFound, "expected saved_model.pb or saved_model.pbtxt in '{}', but {}", folder,
       Exists(folder) ? "neither is there" : "there is no such folder");
}

MetaGraphDef SelectMetaGraph(std::vector<MetaGraphDef> meta_graphs,
                             std::span<const std::string> tags, const std::string& folder) {
  std::vector<std::string> offered;
  for (MetaGraphDef& meta : meta_graphs) {
    const std::vector<std::string>& own = meta.meta_info_def.tags;
    if (std::set(own.begin(), own.end()) == std::set(tags.begin(), tags.end()))
      return std::move(meta);
    offered.push_back(fmt::format("{{{}}}", fmt::join(own, ", ")));
  }
  Fail(Code::kNotFound, "'{}' has no graph with the tags {{{}}}; it has {}", folder,
       fmt::join(tags, ", "),
       offered.empty() ? "no graph at all" : fmt::to_string(fmt::join(offered, " and ")));
}

std::vector<AssetFileDef> AssetsOf(const MetaGraphDef& meta) {
  std::vector<AssetFileDef> assets = meta.asset_file_def;
  const CollectionDef* collection = Find(meta.collection_def, "saved_model_assets");
  if (assets.empty() && collection && collection->any_list) {
    for (const Any& any : collection->any_list->value)
      assets.push_back(Decode<AssetFileDef>(any.value, Code::kDataLoss, "an asset's entry"));
  }
  return assets;
}

std::string InitOpName(const MetaGraphDef& meta) {
  if (const SignatureDef* signature = Find(meta.signature_def, kInitSignature)) {
    const TensorInfo* output = Find(signature->outputs, kInitSignature);
    if (output == nullptr)
      Fail(Code::kFailedPrecondition, "the signature '{}' names no op", kInitSignature);
    return output->name;
  }
  for (const char* key : {"saved_model_main_op", "legacy_init_op"}) {
    const CollectionDef* collection = Find(meta.collection_def, key);
    if (collection == nullptr) continue;
    if (!collection->node_list || collection->node_list->value.size() != 1)
      Fail(Code::kFailedPrecondition, "expected one op in the collection '{}'", key);
    return collection->node_list->value[0];
  }
  return "";
}

std::vector<std::string> LoadingOps(const MetaGraphDef& meta) {
  return {NodeName(meta.saver_def ? meta.saver_def->restore_op_name : ""),
          NodeName(InitOpName(meta))};
}

// A checkpoint does not hold local variables, so the error for reading one too soon must not say to
// restore it.
void ImportMetaGraph(MetaGraphDef& meta, Graph& graph) {
  const CollectionDef* locals = Find(meta.collection_def, kLocalVariables);
  if (locals && locals->bytes_list) {
    std::set<std::string> initializers;
    for (const std::string& bytes : locals->bytes_list->value)
      initializers.insert(
          Decode<VariableDef>(bytes, Code::kDataLoss, "a variable's entry").initializer_name);
    for (NodeDef& node : meta.graph_def.node) {
      if (initializers.contains(node.name)) AddNodeAttr(kInitializes, kLocalVariables, &node);
    }
  }
  BindCustomGradients(meta);
  graph.Import(std::exchange(meta.graph_def, {}));
}

void InitializeSavedModel(Session& session, const MetaGraphDef& meta, const std::string& folder,
                          const RunOptions& options) {
  const auto run = [&](const std::string& target, const NamedFeeds& feeds) {
    const NamedTensorList inputs(feeds.begin(), feeds.end());
    const NamedRequest named(session.CreatedGraph(), inputs, {}, {target});
    Session::Request request = named.request();
    request.options = &options;
    request.feeds_allow_paths = false;  // The model chose them.
    ThrowIfError(session.Run(request, [](size_t /*index*/, Tensor&& /*result*/) {}));
  };
  const NamedFeeds assets = AssetFeeds(meta, folder);
  const fs::path prefix = fs::path(folder) / "variables" / "variables";
  // A model with no variables has no checkpoint; but data with no index is a broken one.
  std::error_code ignored;
  const auto is_checkpoint_file = [](const fs::path& path) { return path.stem() == "variables"; };
  if (meta.saver_def &&
      std::any_of(fs::directory_iterator(prefix.parent_path(), ignored), {}, is_checkpoint_file)) {
    NamedFeeds feeds = assets;
    feeds[meta.saver_def->filename_tensor_name] = Tensor::String(prefix.string());
    run(meta.saver_def->restore_op_name, feeds);
  }
  if (const std::string init = InitOpName(meta); !init.empty()) run(init, assets);
}

std::map<std::string, SignatureDef> SignaturesOf(const MetaGraphDef& meta) {
  std::map<std::string, SignatureDef> signatures;
  for (const auto& entry : meta.signature_def) {
    // The others name an op to run at loading or for training, and no tensors.
    if (!entry.key.starts_with("__saved_model_")) signatures[entry.key] = entry.value;
  }
  return signatures;
}

Status LoadSavedModel(const SessionOptions& session_options, const RunOptions& run_options,
                      const std::string& folder, const std::unordered_set<std::string>& tags,
                      SavedModelBundle* bundle) {
  return Catching([&] {
    SavedModelBundle loaded = {
        std::make_unique<Session>(session_options, std::make_shared<Graph>()),
        SelectMetaGraph(ReadSavedModel(folder), std::vector(tags.begin(), tags.end()), folder)};
    ImportMetaGraph(loaded.meta_graph_def, *loaded.session->graph());
    InitializeSavedModel(*loaded.session, loaded.meta_graph_def, folder, run_options);
    Required(bundle, "bundle") = std::move(loaded);
  });
}

bool MaybeSavedModelDirectory(const std::string& folder) { return !ModelFile(folder).empty(); }

}  // namespace runnel
