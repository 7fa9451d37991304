#include "cli/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "format/codec.h"
#include "runtime/saved_model.h"

namespace runnel::cli {
namespace {

namespace fs = std::filesystem;

bool IsSavedModel(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "saved_model.pb", ignored) ||
         fs::exists(folder / "saved_model.pbtxt", ignored);
}

// The folder itself, unless it holds only numbered versions; then the highest that is complete.
fs::path LatestVersion(const fs::path& folder) {
  if (IsSavedModel(folder)) return folder;
  fs::path latest = folder;
  std::pair<size_t, std::string> highest;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos || !IsSavedModel(entry.path()))
      continue;
    const std::string digits = name.substr(std::min(name.find_first_not_of('0'), name.size() - 1));
    if (const std::pair number(digits.size(), digits); number > highest) {
      highest = number;
      latest = entry.path();
    }
  }
  return latest;
}

std::vector<Endpoint> Endpoints(const Graph& graph, const Map<TensorInfo>& infos) {
  std::vector<Endpoint> endpoints;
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

Model::Model(const std::string& path, const std::vector<std::string>& tags) : path_(path) {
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
  }
  meta_ ? ImportMetaGraph(*meta_, *graph_) : graph_->Import(ReadMessageFile<GraphDef>(path));
  if (graph_->num_nodes() == 0)
    Fail(Code::kDataLoss, "'{}' has no nodes: it is empty, or not a graph", path);
  if (meta_) {
    for (const auto& entry : meta_->signature_def) {
      if (entry.key.starts_with("__saved_model_")) continue;
      interfaces_.push_back({entry.key, Endpoints(*graph_, entry.value.inputs),
                             Endpoints(*graph_, entry.value.outputs)});
    }
  }
  std::ranges::sort(interfaces_, {}, &Interface::name);
  if (interfaces_.empty()) interfaces_.push_back(BareInterface(*graph_));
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
  if (meta_) InitializeSavedModel(*session, *meta_, path_);
  return session;
}

}  // namespace runnel::cli
