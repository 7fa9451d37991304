#include "runtime/stored_model.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "core/file.h"
#include "format/codec.h"
#include "runnel/saving.h"
#include "runtime/saved_model.h"

namespace runnel {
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

// These are often taken for TensorFlow's own formats.
void RefuseOtherFormats(const fs::path& path) {
  const fs::path extension = path.extension();
  if (extension == ".keras" || extension == ".h5" || extension == ".hdf5") {
    Fail(Code::kUnimplemented,
         "'{}' is in a format of Keras's. Load it in Keras, and call model.export(FOLDER) to get "
         "a SavedModel",
         path.string());
  }
  if (extension == ".tflite" || extension == ".onnx") {
    Fail(Code::kUnimplemented, "'{}' is for another runtime. Give the SavedModel it was made from",
         path.string());
  }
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

StoredModel::StoredModel(const Location& location)
    : path_(location.path), init_ops_(location.init_ops) {
  const auto& [path, tags, checkpoint, init_ops] = location;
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
    Require(checkpoint.empty(), "a SavedModel has its own checkpoint, and takes no other");
  } else if (file.extension() == ".meta") {
    meta_ = Decode<MetaGraphDef>(File(path).ReadAll(), Code::kDataLoss, fmt::format("'{}'", path));
    kind_ = "MetaGraphDef";
    checkpoint_ = FindCheckpoint(fs::path(path).replace_extension());
  } else {
    RefuseOtherFormats(path);
  }
  if (!checkpoint.empty()) {
    checkpoint_ = FindCheckpoint(checkpoint);
    if (checkpoint_.empty()) checkpoint_ = checkpoint;
  }
  meta_ ? ImportMetaGraph(*meta_, *graph_) : graph_->Import(ReadMessageFile<GraphDef>(path));
  if (graph_->num_nodes() == 0)
    Fail(Code::kDataLoss, "'{}' has no nodes: it is empty, or not a graph", path);
}

std::unique_ptr<Session> StoredModel::Start(const SessionOptions& options) const {
  auto session = std::make_unique<Session>(options, graph_);
  if (meta_ && kind_ == kSavedModel) InitializeSavedModel(*session, *meta_, path_);
  for (const std::string& node : init_ops_) ThrowIfError(session->Run({}, {}, {node}, nullptr));
  if (kind_ == kSavedModel || checkpoint_.empty()) return session;
  if (meta_ && meta_->saver_def) {
    const SaverDef& saver = *meta_->saver_def;
    ThrowIfError(session->Run({{saver.filename_tensor_name, Tensor::String(checkpoint_)}}, {},
                              {saver.restore_op_name}, nullptr));
  } else {
    ThrowIfError(RestoreCheckpoint(session.get(), checkpoint_));
  }
  return session;
}

}  // namespace runnel
