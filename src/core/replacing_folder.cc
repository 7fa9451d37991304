#include "core/replacing_folder.h"

#include <unistd.h>

#include <atomic>
#include <filesystem>

#include "core/error.h"
#include "core/file.h"

namespace runnel {

namespace fs = std::filesystem;

ReplacingFolder::ReplacingFolder(const std::string& path) {
  Require(!path.empty(), "the folder's name is empty");
  fs::path target = fs::weakly_canonical(fs::absolute(LocalPath(path)));
  target_ = target = target.has_filename() ? target : target.parent_path();
  if (PathExists(target_) && !IsFolder(target_))
    Fail(Code::kFailedPrecondition, "cannot write '{}': it is not a folder", path);
  static std::atomic<uint64_t> serial;
  do {
    temporary_ = target.parent_path() / fmt::format(".runnel-{}-{}.folder", getpid(), serial++);
  } while (PathExists(temporary_));
  MakeFolders(temporary_);
  std::error_code ignored;
  if (PathExists(target_)) fs::permissions(temporary_, fs::status(target_).permissions(), ignored);
}

ReplacingFolder::~ReplacingFolder() {
  std::error_code ignored;
  fs::remove_all(temporary_, ignored);
}

bool ReplacingFolder::replaces_files() const {
  return PathExists(target_) && !fs::is_empty(target_);
}

void ReplacingFolder::CopyFrom(const std::string& source, Filter wanted) const {
  const fs::path root = fs::canonical(LocalPath(source));
  constexpr auto kOptions = fs::directory_options::follow_directory_symlink;
  for (fs::recursive_directory_iterator entry(root, kOptions), end; entry != end; ++entry) {
    const std::string relative = entry->path().lexically_relative(root);
    // The new folder may be within the source.
    if (entry->path() == temporary_ || entry->path() == target_) entry.disable_recursion_pending();
    if (entry->is_regular_file() && wanted(relative)) CopyFile(entry->path(), *this / relative);
  }
}

void ReplacingFolder::Commit(Filter kept) const {
  const FolderLock lock(target_);
  if (!replaces_files()) return RenamePath(temporary_, target_);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(target_)) {
    const std::string relative = entry.path().lexically_relative(target_);
    const std::string copy = *this / relative;
    if (!kept(relative) || PathExists(copy)) continue;
    if (entry.is_directory() && !entry.is_symlink()) {
      MakeFolders(copy);
      fs::permissions(copy, entry.status().permissions());
    } else {
      DuplicateFile(entry.path(), copy);
    }
  }
  ExchangePaths(temporary_, target_);
}

}  // namespace runnel
