#include "cli/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/failure.h"
#include "core/file.h"
#include "format/codec.h"
#include "runnel/saving.h"
#include "runtime/saved_model.h"

namespace runnel::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSavedModel = "SavedModel";

// The folder itself, unless it holds only numbered versions; then the highest that is complete.
fs::path LatestVersion(const fs::path& folder) {
  if (MaybeSavedModelDirectory(folder)) return folder;
  fs::path latest = folder;
  std::pair<size_t, std::string> highest;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos ||
        !MaybeSavedModelDirectory(entry.path()))
      continue;
    const std::string digits = name.substr(std::min(name.find_first_not_of('0'), name.size() - 1));
    if (const std::pair number(digits.size(), digits); number > highest) {
      highest = number;
      latest = entry.path();
    }
  }
  return latest;
}

Endpoints EndpointsOf(const Graph& graph, const Map<TensorInfo>& infos) {
  Endpoints endpoints;
  for (const auto& entry : infos) {
    const TensorInfo& info = entry.value;
    endpoints.push_back(
        {entry.key, info.name.empty() ? Port() : graph.nodes().GetPort(info.name, Code::kNotFound),
         RemoveRef(info.dtype),
         info.tensor_shape ? ToShape(*info.tensor_shape) : Shape::Unknown()});
  }
  std::ranges::sort(endpoints, {}, &Endpoint::name);
  return endpoints;
}

Interface BareInterface(const Graph& graph) {
  const NodeSet& nodes = graph.nodes();
  std::vector<bool> used(nodes.size());
  for (int id = 0; id < nodes.size(); ++id) {
    for (const Port& input : nodes[id].inputs) used[input.node->id] = true;
    for (const Node* control : nodes[id].controls) used[control->id] = true;
  }
  Interface interface;
  for (int id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    const Endpoint endpoint = {
        node.name(), {&node, 0}, RemoveRef(Port{&node, 0}.dtype()), node.DeclaredShape(0)};
    if (node.role() == Role::kPlaceholder || node.def.op == "PlaceholderWithDefault") {
      interface.inputs.push_back(endpoint);
    } else if (!used[id] && (node.signature == nullptr || !node.output_types.empty()) &&
               node.role() != Role::kExit) {
      interface.outputs.push_back(endpoint);
    }
  }
  return interface;
}

}  // namespace

std::string FindCheckpoint(const std::string& path) {
  if (IsFolder(path)) {
    // TensorFlow keeps the latest one's name in this text file, often with the folder it then had.
    const fs::path state = fs::path(path) / "checkpoint";
    const std::string text = PathExists(state) ? File(state).ReadAll() : "";
    const size_t open = text.find('"'), close = text.find('"', open + 1);
    const fs::path name =
        close == std::string::npos ? "variables" : text.substr(open + 1, close - open - 1);
    const std::string prefix = fs::path(path) / name.filename();
    return IsFolder(prefix) ? "" : FindCheckpoint(prefix);
  }
  const std::string extension = fs::path(path).extension();
  if (PathExists(path + ".index")) return path;
  if (!PathExists(path)) return "";
  if (extension == ".index" || extension.starts_with(".data-"))
    return fs::path(path).replace_extension();
  return fs::path(path).filename().string().find(".ckpt") != std::string::npos &&
                 !extension.starts_with(".pb") && extension != ".meta"
             ? path
             : "";
}

Model::Model(const ModelArguments& arguments) : path_(arguments.path) {
  Blaming(Exit::kModel, [&] { Read(arguments); });
}

void Model::Read(const ModelArguments& arguments) {
  const auto& [path, tags, checkpoint] = arguments;
  std::error_code ignored;
  const fs::path file = fs::path(path).filename();
  const bool is_folder = fs::is_directory(path, ignored);
  if (is_folder || file == "saved_model.pb" || file == "saved_model.pbtxt") {
    path_ = is_folder ? LatestVersion(path) : file == path ? "." : fs::path(path).parent_path();
    std::vector<MetaGraphDef> all =
        is_folder ? ReadSavedModel(path_) : ReadMessageFile<SavedModelDef>(path).meta_graphs;
    const std::vector<std::string> usual =
        all.size() == 1 ? all[0].meta_info_def.tags : std::vector<std::string>{"serve"};
    meta_ = SelectMetaGraph(std::move(all), tags.empty() ? usual : tags, path_);
    kind_ = kSavedModel;
    checkpoint_ = FindCheckpoint(fs::path(path_) / "variables" / "variables");
    Require(checkpoint.empty(), "a SavedModel has its own checkpoint; leave out --checkpoint");
  } else if (file.extension() == ".meta") {
    meta_ = Decode<MetaGraphDef>(File(path).ReadAll(), Code::kDataLoss, fmt::format("'{}'", path));
    kind_ = "MetaGraphDef";
    checkpoint_ = FindCheckpoint(fs::path(path).replace_extension());
  }
  if (!checkpoint.empty()) {
    checkpoint_ = FindCheckpoint(checkpoint);
    if (checkpoint_.empty()) checkpoint_ = checkpoint;
  }
  meta_ ? ImportMetaGraph(*meta_, *graph_) : graph_->Import(ReadMessageFile<GraphDef>(path));
  if (graph_->num_nodes() == 0)
    Fail(Code::kDataLoss, "'{}' has no nodes: it is empty, or not a graph", path);
  if (meta_) {
    for (const auto& entry : meta_->signature_def) {
      if (entry.key.starts_with("__saved_model_")) continue;
      interfaces_.push_back({entry.key, EndpointsOf(*graph_, entry.value.inputs),
                             EndpointsOf(*graph_, entry.value.outputs)});
    }
  }
  std::ranges::sort(interfaces_, {}, &Interface::name);
  if (interfaces_.empty()) interfaces_.push_back(BareInterface(*graph_));
  for (Interface& interface : interfaces_) {
    for (Endpoint& input : interface.inputs)
      input.optional = input.port.node && input.port.node->role() != Role::kPlaceholder;
  }
}

const Interface& Model::InterfaceNamed(const std::string& name) const {
  if (name.empty() && interfaces_.size() == 1) return interfaces_[0];
  const std::string wanted = name.empty() ? "serving_default" : name;
  std::vector<std::string_view> names;
  for (const Interface& interface : interfaces_) {
    if (interface.name == wanted) return interface;
    if (!interface.name.empty()) names.emplace_back(interface.name);
  }
  if (names.empty())
    Fail(Code::kNotFound, "'{}' has no signatures; name its outputs with --fetch", path_);
  Fail(Code::kNotFound, "'{}' has no signature '{}'. With --signature, choose from: {}{}", path_,
       wanted, fmt::join(names, ", "), Suggestion(name, names));
}

std::unique_ptr<Session> Model::Start(const SessionOptions& options) const {
  auto session = std::make_unique<Session>(options, graph_);
  Blaming(Exit::kModel, [&] {
    if (kind_ == kSavedModel) return InitializeSavedModel(*session, *meta_, path_);
    if (checkpoint_.empty()) return;
    if (!meta_ || !meta_->saver_def)
      return ThrowIfError(RestoreCheckpoint(session.get(), checkpoint_));
    const SaverDef& saver = *meta_->saver_def;
    ThrowIfError(session->Run({{saver.filename_tensor_name, Tensor::String(checkpoint_)}}, {},
                              {saver.restore_op_name}, nullptr));
  });
  return session;
}

}  // namespace runnel::cli
