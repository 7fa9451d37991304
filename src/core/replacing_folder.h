#pragma once

#include <string>

#include "runnel/function_ref.h"

namespace runnel {

// New contents for a folder. They are written in a folder beside it, which takes its place in one
// step, so a failure or a kill at any moment leaves the old contents or the new ones.
class ReplacingFolder {
 public:
  // Is given a file's path within the folder.
  using Filter = FunctionRef<bool(const std::string&)>;

  explicit ReplacingFolder(const std::string& path);
  ReplacingFolder(const ReplacingFolder&) = delete;
  ReplacingFolder& operator=(const ReplacingFolder&) = delete;
  // Removes the contents that are not in the folder's place.
  ~ReplacingFolder();

  // Whether there is anything to replace.
  bool replaces_files() const;
  // Where to write what will be at `relative`.
  std::string operator/(const std::string& relative) const { return temporary_ + "/" + relative; }
  // Copies the files under `source` that `wanted` accepts.
  void CopyFrom(const std::string& source, Filter wanted) const;
  // The old files that `kept` accepts stay, unless there are new ones in their places.
  void Commit(Filter kept) const;

 private:
  std::string target_, temporary_;
};

}  // namespace runnel
