// A model is not trusted with the disk. Its nodes may read under its own folder, and read and write
// at the paths that the caller fed and under those in RUNNEL_ALLOW_PATHS. core/file.h enforces it.
#pragma once

#include <string>
#include <vector>

#include "core/fed_paths.h"
#include "runnel/graph_def.h"

namespace runnel {

// While it exists, this thread uses files for a node. Within a run, there must be one.
class FilePermit {
 public:
  // With the paths that were fed to the run on this thread.
  explicit FilePermit(Source source);
  FilePermit(Source source, const FedPaths* fed);
  FilePermit(const FilePermit&) = delete;
  FilePermit& operator=(const FilePermit&) = delete;
  ~FilePermit();

  // Paths are as the system takes them.
  static bool Allows(const std::string& path, Access access);
  // Throws PERMISSION_DENIED otherwise.
  static void Check(const std::string& path, Access access);
  // Allows a temporary file that stands in for one that was checked.
  static void Extend(std::string path);

 private:
  Source source_;
  const FedPaths* fed_;
  std::vector<std::string> temporaries_;
  FilePermit* saved_;
};

}  // namespace runnel
