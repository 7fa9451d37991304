#include "runtime/stored_model.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "format/codec.h"
#include "runtime/saved_model.h"

namespace runnel {
namespace {

namespace fs = std::filesystem;

// The folder itself, unless it holds only numbered versions; then the highest that is complete.
fs::path LatestVersion(const fs::path& folder) {
  if (MaybeSavedModelDirectory(folder)) return folder;
  fs::path latest = folder;
  std::pair<size_t, std::string> highest;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos ||
        !MaybeSavedModelDirectory(entry.path())) {
      continue;
    }
    const std::string digits = name.substr(std::min(name.find_first_not_of('0'), name.size() - 1));
    if (const std::pair number(digits.size(), digits); number > highest) {
      highest = number;
      latest = entry.path();
    }
  }
  return latest;
}

}  // namespace

StoredModel::StoredModel(const std::string& path, const std::vector<std::string>& tags)
    : path_(path) {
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
}

std::unique_ptr<Session> StoredModel::Start(const SessionOptions& options) const {
  auto session = std::make_unique<Session>(options, graph_);
  if (meta_) InitializeSavedModel(*session, *meta_, path_);
  return session;
}

}  // namespace runnel
