#include "core/file_permit.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "core/cancellation.h"
#include "core/error.h"

namespace runnel {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSetting = "RUNNEL_ALLOW_PATHS";

constinit thread_local FilePermit* current = nullptr;

// With links followed. Empty if that depends on what may be made later: the target of a dangling
// link, or a folder that ".." leaves.
fs::path Resolve(const std::string& text) {
  std::error_code error;
  fs::path missing;
  for (fs::path path = fs::absolute(text, error); !path.empty(); path = path.parent_path()) {
    if (const fs::path real = fs::canonical(path, error); !error) return real / missing;
    if (path.filename() == ".." || fs::is_symlink(path, error)) break;
    missing = path.filename() / missing;
  }
  return {};
}

bool IsUnder(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !folder.empty() && !relative.empty() && *relative.begin() != "..";
}

bool SettingAllows(const fs::path& path) {
  const char* setting = std::getenv(kSetting);
  std::istringstream entries(setting ? setting : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (entry == "/" || IsUnder(path, Resolve(entry))) return true;
  }
  return false;
}

}  // namespace

FilePermit::FilePermit(Source source) : FilePermit(std::move(source), RunContext::Current().fed) {}

FilePermit::FilePermit(Source source, const FedPaths* fed)
    : source_(std::move(source)), fed_(fed), saved_(std::exchange(current, this)) {}

FilePermit::~FilePermit() { current = saved_; }

bool FilePermit::Allows(const std::string& path, Access access) {
  if (current == nullptr) return RunContext::Current().fed == nullptr;
  const FilePermit& permit = *current;
  if (permit.source_ == nullptr || std::ranges::count(permit.temporaries_, path) > 0) return true;
  if (path.empty() || path.size() >= PATH_MAX) return path.empty();  // Neither can be opened.
  if (permit.fed_ && permit.fed_->Cover(path, access)) return true;
  const fs::path real = Resolve(path);
  return (access == Access::kRead && IsUnder(real, *permit.source_)) || SettingAllows(real);
}

void FilePermit::Check(const std::string& path, Access access) {
  if (Allows(path, access)) return;
  std::error_code ignored;
  const fs::path real = fs::canonical(path, ignored);
  const bool leads_elsewhere = !real.empty() && real != fs::absolute(path, ignored);
  Fail(Code::kPermissionDenied,
       "the model may not {} '{}'{}, as that is {} a path that was fed; to allow it, list its "
       "folder in {}",
       access == Access::kRead ? "read" : "write", path,
       leads_elsewhere ? fmt::format(", which leads to '{}'", real.string()) : "",
       access == Access::kRead ? "neither in its own folder nor" : "not", kSetting);
}

void FilePermit::Extend(std::string path) {
  if (current) current->temporaries_.push_back(std::move(path));
}

}  // namespace runnel
